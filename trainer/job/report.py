"""What a job prints."""

import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_COLUMNS = (
    "perplexity",
    "unknown_rate",
    "lift",
    "dist_1",
    "dist_2",
    "bleu",
    "average",
    "length",
    "top_reply_share",
    "entity_score",
)
_SAMPLES = 5


def preparation(data: Mapping[str, Any], in_full: bool) -> str:
    files = data["files"]
    formats = ", ".join(sorted({file["format"] for file in files}))
    lines = [
        f"Read {sum(file['conversations'] for file in files):,} conversations "
        f"from {len(files)} file(s), as {formats}.",
        f"Pairs: {_counts(data['pairs'])}. Vocabulary: {data['vocabulary']:,} words.",
        f"Dropped: {_counts(data['dropped'])}. "
        f"Private details removed: {data['private_details_removed']:,}.",
    ]
    if all(file["split"] in ("valid", "test") for file in files):
        lines.append("No file is named train, so all were pooled and cut into three new splits.")
    if "topics" in data:
        lines.append(
            f"Topics: {data['topics']}, described in topics/report.html in the run folder."
        )
    if knowledge := data.get("knowledge"):
        lines.append(
            f"Knowledge: {knowledge['triples']:,} triples, {knowledge['source']} (dropped: "
            f"{_counts(knowledge['dropped'])}). Posts with a graph: "
            f"{knowledge['posts_with_graph']:.0%}. Linked pairs: {knowledge['linked_pairs']:.1%}."
        )
    if data["ignored_files"] and not in_full:
        lines.append(
            f"Not read: {len(data['ignored_files'])} other file(s), which data.json lists."
        )
    if in_full:
        lines += [
            f"  read {file['name']}: {file['format']}, {file['conversations']:,} conversations, "
            f"split {file['split'] or 'not named'}"
            for file in files
        ]
        lines += [f"  not read: {name}" for name in data["ignored_files"]]
        lines += ["First pairs:", *(_exchange(post, reply) for post, reply in data["examples"])]
    return "\n".join(lines)


def other_corpus(path: str, pairs: int, dropped: Mapping[str, int]) -> str:
    return (
        f"Measured on {pairs:,} pairs of {path}. Left out: {_counts(dropped)}. "
        "The run folder is unchanged."
    )


def metrics(measured: Mapping[str, Any]) -> str:
    rows = {split: measured[split] for split in ("valid", "test") if split in measured}
    rows |= {f"  {name}": values for name, values in measured["baselines"].items()}
    columns = [name for name in _COLUMNS if name in measured["test"]]
    lines = [" " * 12 + "".join(f"  {name:>7}" for name in columns)]
    for label, values in rows.items():
        cells = (
            f"{values[name]:.{2 if values[name] >= 1 else 3}f}" if name in values else ""
            for name in columns
        )
        lines.append(
            f"{label:12}"
            + "".join(
                f"  {cell:>{max(7, len(name))}}" for cell, name in zip(cells, columns, strict=True)
            )
        )
    if "knowledge" in measured:
        lines.append(f"The entity metrics count triples that were {measured['knowledge']}.")
    return "\n".join(lines)


def samples(replies: Sequence[Mapping[str, str]]) -> str:
    short = [row for row in replies if len(row["post"]) <= 70] or replies
    shown = short[:: max(1, len(short) // _SAMPLES)][:_SAMPLES]
    return "\n".join(_exchange(row["post"], row["reply"]) for row in shown)


def next_steps(run: str, exported: str) -> str:
    python, tensorboard = (
        _command(Path(sys.executable).with_name(name))
        for name in (Path(sys.executable).name, "tensorboard")
    )
    return (
        f"Exported {exported}\n"
        f"Talk to it:  {python} -m serving.chat --model_dir {shlex.quote(run)}\n"
        f"Its curves:  {tensorboard} --logdir {shlex.quote(run + '/logs')}"
    )


def _command(path: Path) -> str:
    """A program of this environment as it can be typed here, activated or not."""
    if shutil.which(path.name) == str(path):
        return path.name
    return shlex.quote(
        str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    )


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"


def _exchange(post: str, reply: str) -> str:
    # A corpus may hold line breaks and terminal escapes.
    post, reply = (
        "".join(c if c.isprintable() else " " for c in text[:300]) for text in (post, reply)
    )
    return f"  > {post}\n    {reply}"

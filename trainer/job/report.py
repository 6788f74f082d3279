"""What a job prints."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from trainer.config.schema import DataConfig
from trainer.data.readers import Conversation
from trainer.data.text import TURN_SEPARATOR, last_turn

_COLUMNS = (
    "right_at_1",
    "right_at_3",
    "rank_among_100",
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
_SHOWN_TURNS = 30
_MUCH = 0.1
_OTHER_LOSSES = {
    "duplicate": "pairs as copies of others.",
    "empty": "pairs for an empty side. Check data.post_column and data.reply_column.",
    "no_reply": "conversations of one turn. Check data.conversation_column.",
    "not_linked": "pairs because of data.linked_only.",
}


def preparation(data: Mapping[str, Any], config: DataConfig, in_full: bool) -> str:
    files = data["files"]
    formats = ", ".join(sorted({file["format"] for file in files}))
    lines = [
        f"Read {sum(file['conversations'] for file in files):,} conversations "
        f"from {len(files)} file(s), as {formats}.",
        f"Pairs: {_counts(data['pairs'])}. Vocabulary: {data['vocabulary']:,} words.",
        f"Dropped: {_counts(data['dropped'])}.",
        *_choices(data, config),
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
    return "\n".join(lines)


def conversations(first: Iterable[Conversation]) -> str:
    lines = ["The first conversations:"]
    for turns, _ in first:
        shown = [
            f"  {_printable(turn.speaker)}: {_printable(turn.text)}"
            for turn in turns[:_SHOWN_TURNS]
        ]
        more = len(turns) - len(shown)
        lines += [*shown, *[f"  ({more:,} more turns)"] * bool(more), ""]
    return "\n".join(lines)


def _choices(data: Mapping[str, Any], config: DataConfig) -> Iterator[str]:
    """What preparation decided that a user may want otherwise."""
    if others := data.get("not_replies_of"):
        yield _printable(
            f"Only the turns of {', '.join(data['replies_of'])} are learnt as replies, "
            f"not those of {', '.join(others)}. data.reply_as changes that."
        )
    details = data.get("details", {})
    if masked := details.get("masked"):
        yield f"Private details, which no model learns: {_counts(masked)}."
    if public := details.get("public"):
        listed = ", ".join(details["commonest_public"][:5])
        yield _printable(f"Details kept as the business's own: {public:,}, such as {listed}.")
    long, kept = data["dropped"].get("long_reply", 0), sum(data["pairs"].values())
    if long >= _MUCH * (long + kept):
        yield (
            f"Warning: {long / (long + kept):.0%} of the pairs were dropped, since their replies "
            f"are longer than data.max_reply_words={config.max_reply_words}. To keep them, raise "
            "that and decode.max_words."
        )
    for reason, cause in _OTHER_LOSSES.items():
        if (lost := data["dropped"].get(reason, 0)) > kept:
            yield f"Warning: more was dropped than kept, {lost:,} {cause}"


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


def declining(measured: Mapping[str, Any]) -> str:
    heading = "The validation replies that are left at each decode.min_confidence:"
    formats = "g", ".0%", ".1%", ".1f", ".3f"
    return f"{heading}\n{tabulate(measured['declining'], 'keys', 'plain', floatfmt=formats)}"


def samples(replies: Sequence[Mapping[str, Any]]) -> str:
    short = [row for row in replies if len(last_turn(row["post"])) <= 70] or replies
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
    """With the turn before the post, if there is one."""
    *earlier, last = map(_printable, post.split(TURN_SEPARATOR)[-2:])
    return "".join(f"  … {turn}\n" for turn in earlier) + f"  > {last}\n    {_printable(reply)}"


def _printable(text: str) -> str:
    """A corpus may hold line breaks and terminal escapes."""
    return "".join(c if c.isprintable() else " " for c in text[:300])

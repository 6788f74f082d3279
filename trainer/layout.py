"""The names that a job writes in its run folder. The readers need them too, to pass them by."""

from pathlib import Path, PurePath

# Not all of logs/: a job scheduler, or the user's chats, may have that name first.
RUN_NAMES = (
    "config.yaml",
    "data.json",
    "metrics.json",
    "replies.jsonl",
    "checkpoints",
    "export",
    "prepared",
    "topics",
    "logs/embeddings.tsv",
    "logs/words.tsv",
    "logs/projector_config.pbtxt",
)
# The first file that a job writes, so it marks a folder whose other names are the run's own.
RUN_MARK = "prepared/dialogues.npz"


def is_run_folder(folder: Path) -> bool:
    return (folder / RUN_MARK).exists()


def is_written_by_a_run(name: PurePath) -> bool:
    """`name` counts from the run folder."""
    own = any(name.is_relative_to(own) for own in (*RUN_NAMES, ".lock"))
    return own or name.match("logs/events.out.tfevents.*")

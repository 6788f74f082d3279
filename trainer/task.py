"""`python -m trainer.task`: from flags to a config to a run."""

import logging
import os
import re
import sys
from collections.abc import Sequence

from trainer import flags
from trainer.errors import InputError, Interrupted


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(flags.parse(arguments))
    except KeyboardInterrupt:
        return _fail(130, "Stopped. Run the same command to resume.")


def _run(parsed: flags.Flags) -> int:
    _import_tensorflow_quietly()
    import tensorflow as tf

    from trainer import job

    try:
        job.run(parsed)
    except InputError as error:
        return _fail(2, f"error: {error}")
    except Interrupted as stop:
        return _fail(128 + stop.signal_number, str(stop))
    except (OSError, tf.errors.OpError) as error:
        # A full disk, a folder that cannot be written, or a worker that has gone.
        cause = _cause(error)
        return _fail(
            1,
            f"error: {cause}\nWhat was saved before is safe. "
            "Once this is put right, the same command resumes.",
        )
    return 0


def _cause(error: Exception) -> str:
    """TensorFlow puts a graph's stack before the cause, and the names of its nodes around it."""
    last = str(getattr(error, "message", error)).rsplit("\n\n", 1)[-1]
    return re.sub(r"\{\{.*?\}\}|\[Op:.*?\]|\[\[|\]\]", "", last).strip() or type(error).__name__


def _fail(status: int, message: str) -> int:
    print(message, file=sys.stderr)
    return status


def _import_tensorflow_quietly() -> None:
    """Its native libraries write notices that no log level governs."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


if __name__ == "__main__":
    sys.exit(main())

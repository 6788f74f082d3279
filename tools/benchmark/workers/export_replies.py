"""The speed of a run's export, under the server's thread settings."""

from typing import Any

from serving.startup import start_tensorflow

from .timing import time_replies


def work(run: str, pairs: str, seconds: float) -> dict[str, Any]:
    start_tensorflow(run)
    from serving.saved_model import SavedModel, newest_export

    model = SavedModel(newest_export(run))
    timed = time_replies(lambda posts: [reply.text for reply in model.reply(posts)], pairs, seconds)
    return timed | {"config": model.card().name}

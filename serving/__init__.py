"""Using an export: in this process, from chat, or through a server. It sees only the SavedModel."""

import os

from serving.errors import ServingError
from serving.model import Model, Steering

__all__ = ["Model", "ServingError", "Steering", "load"]


def load(path: str | os.PathLike[str]) -> Model:
    """Loads a version folder, or the newest version of a run folder or of its export/.

    The model has the methods of `serving.client.Client`. TensorFlow is imported by this call,
    and its settings stay as the caller has them.
    """
    from serving.saved_model import SavedModel, newest_export

    return SavedModel(newest_export(os.fspath(path)))

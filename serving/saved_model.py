"""An export run in this process, in a session, as TF Serving runs it."""

import inspect
import os

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the text ops)
from grpc import StatusCode
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from serving.columns import Columns
from serving.errors import ServingError
from serving.model import Model
from serving.protos import read_column
from serving.startup import available_cores

DEFAULT_SIGNATURE = "serving_default"
# The session loader warns that it is deprecated, which a caller can do nothing about.
_load = inspect.unwrap(tf.compat.v1.saved_model.load)


class SavedModel(Model):
    """One version folder. Its session closes when the last reference to it goes."""

    def __init__(self, folder: str) -> None:
        self.folder, self.threads = folder, available_cores()
        # Unless the process has asked for a pool, a batch runs on the thread that calls. In a
        # shared pool, the ops of a slow batch would hold up those of every other.
        pooled = os.environ.get("TF_NUM_INTEROP_THREADS", "0") != "0"
        self._options = tf.compat.v1.RunOptions(inter_op_thread_pool=0 if pooled else -1)
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            with self._session.graph.as_default():
                graph = _load(self._session, ["serve"], folder)
        except Exception as error:  # The loader has no common type for damaged files.
            raise self._damaged(error) from None
        # Copies, so that the graph's definition need not stay in memory.
        self.signatures = {
            name: SignatureDef.FromString(signature.SerializeToString())
            for name, signature in graph.signature_def.items()
        }
        self.signature(DEFAULT_SIGNATURE)

    def signature(self, name: str) -> SignatureDef:
        if name not in self.signatures or not self.signatures[name].inputs:
            known = ", ".join(sorted(key for key, s in self.signatures.items() if s.inputs))
            raise ServingError(
                f"Serving signature key {name!r} not found. This model has: {known}.",
                StatusCode.FAILED_PRECONDITION,
            )
        return self.signatures[name]

    def run(self, signature: str, inputs: Columns) -> Columns:
        definition = self.signature(signature)
        try:
            outputs = self._session.run(
                {name: tensor.name for name, tensor in definition.outputs.items()},
                {definition.inputs[name].name: column for name, column in inputs.items()},
                self._options,
            )
        except Exception as error:  # Its message may quote a post, so only its type is repeated.
            message = f"The model failed in {signature} with {type(error).__name__}."
            raise ServingError(message, StatusCode.INTERNAL) from error
        return {name: array.tolist() for name, array in outputs.items()}

    def close(self) -> None:
        self._session.close()

    def warm_up(self) -> None:
        """Replays the export's warm-up requests: a signature's first run optimises its graph."""
        path = os.path.join(self.folder, "assets.extra", "tf_serving_warmup_requests")
        if not tf.io.gfile.exists(path):
            return
        try:
            for record in tf.compat.v1.io.tf_record_iterator(path):
                request = PredictionLog.FromString(record).predict_log.request
                self.run(
                    request.model_spec.signature_name or DEFAULT_SIGNATURE,
                    {name: read_column(name, tensor) for name, tensor in request.inputs.items()},
                )
        except Exception as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> ServingError:
        cause = str(getattr(error.__cause__ or error, "message", error)).strip().partition("\n")[0]
        return ServingError(
            f"{self.folder} is not a working SavedModel; export or copy it again. Cause: {cause}",
            StatusCode.DATA_LOSS,
        )


def version_folders(path: str) -> dict[int, str]:
    """The numbered folders of an export folder, or of a run folder's export/, newest first."""
    if tf.io.gfile.isdir(export := os.path.join(path, "export")):
        path = export
    try:
        names = [name.rstrip("/") for name in tf.io.gfile.listdir(path)]
    except tf.errors.OpError as error:
        raise ServingError(f"Cannot list {path}: {error.message}", StatusCode.NOT_FOUND) from None
    numbered = sorted((name for name in names if name.isdecimal()), key=int, reverse=True)
    if not numbered:
        raise ServingError(
            f"{path} holds no numbered export, such as export/1/. To export a trained run: "
            "python -m trainer.task --mode export --model_dir RUN",
            StatusCode.NOT_FOUND,
        )
    return {int(name): os.path.join(path, name) for name in numbered}


def newest_export(path: str) -> str:
    """The SavedModel meant by a run folder, an export folder or a version folder."""
    if tf.io.gfile.exists(os.path.join(path, "saved_model.pb")):
        return path
    return next(iter(version_folders(path).values()))

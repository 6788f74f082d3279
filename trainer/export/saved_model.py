"""Writes the module as the next version in TF Serving's layout."""

from typing import Any

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from trainer.export.signatures import TextToText
from trainer.run import storage
from trainer.run.folder import EXPORT_METRICS

_MODEL_NAME = "rejoinder"


def export(module: TextToText, base: str, version: int, metrics: dict[str, Any]) -> str:
    """Servers poll `base` for numbered folders, so a version gets its number only when whole."""
    unfinished = f"{base}/.unfinished-{version}"
    if tf.io.gfile.exists(unfinished):
        tf.io.gfile.rmtree(unfinished)
    # Tracking only what the graph needs keeps Keras's own objects out of the export.
    root = tf.Module()
    graphs = (signature.get_concrete_function() for signature in module.signatures.values())
    root.weights = list({id(used): used for graph in graphs for used in graph.variables}.values())
    root.resources = module.resources
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, unfinished, module.signatures, options)
    _write_warmup(module, f"{unfinished}/assets.extra")
    storage.write_json(f"{unfinished}/{EXPORT_METRICS}", metrics)
    _publish(unfinished, f"{base}/{version}")
    return f"{base}/{version}"


def _publish(source: str, target: str) -> None:
    """Where a folder cannot be renamed in one step, the graph goes last: no load succeeds early."""
    if "://" not in source.removeprefix("file://"):
        tf.io.gfile.rename(source, target)
        return
    for part in ("variables", "assets.extra"):
        tf.io.gfile.makedirs(f"{target}/{part}")
        for name in tf.io.gfile.listdir(f"{source}/{part}"):
            tf.io.gfile.rename(f"{source}/{part}/{name}", f"{target}/{part}/{name}")
    for name in ("fingerprint.pb", "saved_model.pb"):
        tf.io.gfile.rename(f"{source}/{name}", f"{target}/{name}")


def _write_warmup(module: TextToText, folder: str) -> None:
    """One request for each signature, with no text from the corpus."""
    samples = {tf.string: ["hello", ""], tf.float32: [0.7, 0.0], tf.int32: [0, -1]}
    tf.io.gfile.makedirs(folder)
    with tf.io.TFRecordWriter(f"{folder}/tf_serving_warmup_requests") as writer:
        for name, signature in module.signatures.items():
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = _MODEL_NAME, name
            for spec in signature.input_signature:
                request.inputs[spec.name].CopyFrom(
                    tf.make_tensor_proto(samples[spec.dtype], spec.dtype)
                )
            writer.write(log.SerializeToString())

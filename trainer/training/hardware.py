"""Settings that follow from the machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import keras
import tensorflow as tf


@contextmanager
def precision(wanted: str) -> Iterator[str]:
    """For the layers built inside. "auto" is bfloat16 where the hardware multiplies it natively."""
    if wanted == "auto":
        wanted = "mixed_bfloat16" if _has_bfloat16() else "float32"
    policy, settings = keras.config.dtype_policy(), tf.config.experimental
    tensor_float_32 = settings.tensor_float_32_execution_enabled()
    keras.config.set_dtype_policy(wanted)
    # On a GPU, TensorFloat-32 would make float32 results differ from what a CPU serves.
    settings.enable_tensor_float_32_execution(wanted != "float32")
    try:
        yield wanted
    finally:
        keras.config.set_dtype_policy(policy)
        settings.enable_tensor_float_32_execution(tensor_float_32)


def grow_gpu_memory() -> None:
    """Takes effect only before the first op. A program that has run one keeps its own choice."""
    for gpu in tf.config.list_physical_devices("GPU"):
        with suppress(RuntimeError):
            tf.config.experimental.set_memory_growth(gpu, True)


def _has_bfloat16() -> bool:
    if gpus := tf.config.list_physical_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    # On a CPU the fast kernels are oneDNN's, which these variables switch off or cap.
    capped = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0" or "ONEDNN_MAX_CPU_ISA" in os.environ
    processor = Path("/proc/cpuinfo")
    return not capped and processor.exists() and "avx512_bf16" in processor.read_text()

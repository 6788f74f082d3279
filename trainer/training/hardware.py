"""Settings that follow from the machine."""

import os
from pathlib import Path

import keras
import tensorflow as tf


def set_precision(wanted: str) -> str:
    """bfloat16 where the hardware multiplies it natively; anywhere else it is slower."""
    if wanted == "auto":
        wanted = "mixed_bfloat16" if _has_bfloat16() else "float32"
    keras.config.set_dtype_policy(wanted)
    return wanted


def configure_runtime() -> None:
    """Must come before the first op."""
    for gpu in tf.config.list_physical_devices("GPU"):
        tf.config.experimental.set_memory_growth(gpu, True)
    # This pass regroups sums differently in each process, and a resumed run has to be exact.
    tf.config.optimizer.set_experimental_options({"arithmetic_optimization": False})


def _has_bfloat16() -> bool:
    if gpus := tf.config.list_physical_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return all(gpu.get("compute_capability", (0, 0)) >= (8, 0) for gpu in details)
    # On a CPU the fast kernels are oneDNN's, which these variables switch off or cap.
    capped = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "0" or "ONEDNN_MAX_CPU_ISA" in os.environ
    processor = Path("/proc/cpuinfo")
    return not capped and processor.exists() and "avx512_bf16" in processor.read_text()

import gc
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The tests' models are too small to gain from threads, and pytest runs a process on each core.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import keras
import pytest
import tensorflow as tf
from tensorflow.python.framework import ops

from tests import corpora
from trainer.runtime import sums_in_order

# Two logical CPUs stand in for two GPUs.
tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(scope="session", autouse=True)
def repeatable():
    with sums_in_order():
        yield


@pytest.fixture(scope="session", autouse=True)
def lean_collector():
    """Tracing makes millions of objects, and a search for cycles among them is slow."""
    gc.freeze()
    gc.set_threshold(200_000, 10, 1000)


@pytest.fixture(autouse=True)
def graphs_are_freed():
    """TensorFlow keeps each custom gradient for good, and with it the whole traced graph."""
    yield
    registered = ops._gradient_registry._registry
    if names := [name for name in registered if name.startswith("CustomGradient-")]:
        for name in names:
            del registered[name]
        gc.collect()


@pytest.fixture(autouse=True)
def float32():
    yield
    keras.config.set_dtype_policy("float32")


@pytest.fixture(scope="session")
def animals(tmp_path_factory):
    return corpora.write_animals(tmp_path_factory.mktemp("animals"))

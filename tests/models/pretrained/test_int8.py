"""`decode.precision=int8`: near enough to float32, and servable."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from trainer.config import overrides
from trainer.config.schema import Config
from trainer.errors import InputError
from trainer.models.layers.int8 import Int8Linear

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="No other has the kernel.")
_EXTREME_PRODUCT = """
import numpy as np, tensorflow as tf
from trainer.models.layers.int8 import Int8Linear
print(tf.function(Int8Linear(np.ones((255, 64))))(tf.ones((8, 255))).numpy().min())
"""


@needs_x86
@pytest.mark.parametrize("inputs", [192, 24, 7])
def test_a_row_gets_nearly_the_exact_product_whatever_the_other_rows(inputs):
    random = np.random.default_rng(0)
    kernel = random.normal(size=(inputs, 50)) * np.logspace(-3, 3, 50)
    rows = (random.normal(size=(4, inputs)) * [[0], [1e-4], [1], [1e4]]).astype(np.float32)
    product = tf.function(Int8Linear(kernel), reduce_retracing=True)
    found = product(rows).numpy()
    sizes = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(kernel, axis=0))
    assert np.all(np.abs(found - rows @ kernel) <= 0.02 * sizes)
    np.testing.assert_allclose(product(rows[1:2])[0], found[1], rtol=1e-5)
    assert product(rows[:0]).shape == (0, 50)


@needs_x86
def test_a_processor_without_vnni_has_a_compiled_kernel_that_does_not_clip():
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ONEDNN_VERBOSE": "profile_exec"}
    printed = subprocess.check_output([sys.executable, "-c", _EXTREME_PRODUCT], env=capped)
    assert b"convolution,jit" in printed and b",ref" not in printed
    assert float(printed.splitlines()[-1]) == pytest.approx(255, rel=1e-3)


@needs_x86
def test_one_huge_activation_does_not_drown_the_rest():
    random = np.random.default_rng(0)
    kernel, rows = random.normal(size=(192, 50)), random.normal(size=(8, 192)).astype(np.float32)
    kernel[5], rows[:, 5] = 0, 100
    errors = tf.function(Int8Linear(kernel))(rows).numpy() - rows @ kernel
    assert errors.std() < 0.15 * (rows @ kernel).std()


def test_it_is_refused_where_it_cannot_work(monkeypatch):
    with pytest.raises(InputError, match="int8 is for --config pretrained"):
        overrides.check(Config(decode={"precision": "int8"}))
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(InputError, match="needs an x86 processor"):
        overrides.check(Config(family="pretrained", decode={"precision": "int8"}))

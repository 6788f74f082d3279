"""Runs an export through the C++ `LoadSavedModel`, in a process that has no Python.

python -m tests.serving.cpp_loader runs/quickstart/export/1
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text
from tensorflow.core.framework.tensor_pb2 import TensorProto

from serving.protos import predict_request, read_column
from serving.saved_model import SavedModel

SOURCE = Path(__file__).with_name("loader.cc")
BUILD = SOURCE.parents[2] / "build"
TEXT_OPS = sorted(Path(tensorflow_text.__file__).parent.glob("python/ops/_*.so"))
POSTS = ["Why is glass so fragile?", "", "你好，café"]

needs_compiler = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="needs Linux and g++"
)


def build_loader():
    """Compiles against the TensorFlow wheel, once for each source and installation."""
    libraries = tf.sysconfig.get_lib()
    key = hashlib.sha256(SOURCE.read_bytes() + f"{libraries} {tf.__version__}".encode())
    loader = BUILD / f"loader-{key.hexdigest()[:12]}"
    if not loader.exists():
        BUILD.mkdir(exist_ok=True)
        unfinished = loader.with_suffix(f".{os.getpid()}")
        compile_flags = ["-w", "-DNDEBUG", *tf.sysconfig.get_compile_flags()]
        # Sessions and kernels register themselves, so the linker sees no use of their library.
        link_flags = [
            *tf.sysconfig.get_link_flags(),
            "-Wl,--no-as-needed",
            "-l:libtensorflow_cc.so.2",
        ]
        command = ["g++", *compile_flags, SOURCE, "-o", unfinished, *link_flags]
        subprocess.run([*command, f"-Wl,-rpath,{libraries}"], check=True)
        unfinished.rename(loader)
    return loader


def run_in_cpp(export, calls, op_libraries=TEXT_OPS):
    """`calls` maps signatures to their inputs, and the result maps them to their outputs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for signature, inputs in calls.items():
            (folder / signature).mkdir()
            for entry in predict_request("", signature, inputs).inputs:
                path = folder / signature / f"{entry.key}.in"
                path.write_bytes(entry.value.SerializeToString())
        command = [build_loader(), export, folder, *op_libraries]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"The C++ loader failed on {export}:\n{done.stderr[-2000:]}")
        return {
            signature: {
                path.stem: read_column(path.stem, TensorProto.FromString(path.read_bytes()))
                for path in (folder / signature).glob("*.out")
            }
            for signature in calls
        }


def check_in_cpp(export, posts=POSTS):
    """Asserts that every signature gives the same in C++ as in Python. Returns the C++ outputs."""
    texts = {"post": [post.encode() for post in posts]}
    options = {"temperature": 0.8, "seed": 7, "max_words": 0, "topic": -1, "first_word": b""}
    calls = {
        "serving_default": texts,
        "generate": texts | {name: [value] * len(posts) for name, value in options.items()},
        "suggest": texts,
        "score": texts | {"reply": texts["post"]},
        "describe": {"first_word": [b"", b"no"]},
    }
    model = SavedModel(str(export))
    if "explain" in model.signatures:
        calls["explain"] = texts
    results = run_in_cpp(export, calls)
    for signature, inputs in calls.items():
        expected = model.predict(signature, inputs)
        assert results[signature].keys() == expected.keys()
        for name, column in results[signature].items():
            if name in ("log_prob", "confidence"):
                np.testing.assert_allclose(column, expected[name], atol=1e-3)
            else:
                assert column == expected[name], (signature, name, column, expected[name])
    return results


if __name__ == "__main__":
    replies = check_in_cpp(sys.argv[1])["serving_default"]["reply"]
    print("C++ and Python agree on every signature:", *map(bytes.decode, replies), sep="\n  ")

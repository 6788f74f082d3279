import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode

import serving

AS_A_LIBRARY = """
import logging, os, signal, sys
import serving
assert "tensorflow" not in sys.modules
import tensorflow as tf, tensorflow_text
tf.config.threading.set_intra_op_parallelism_threads(3)
tf.constant(1) + 1

def state():
    log, threads = tf.get_logger(), tf.config.threading.get_intra_op_parallelism_threads()
    handlers = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    return dict(os.environ), log.level, [*log.filters], threads, handlers, tf.executing_eagerly()

before = state()
assert serving.load(sys.argv[1]).reply(["hi"])[0].text == "one: hi"
assert state() == before
"""


def test_loading_leaves_the_process_as_it_was(run_folder):
    command = [sys.executable, "-c", AS_A_LIBRARY, run_folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "deprecated" not in done.stderr


def test_any_folder_loads_from_any_thread(run_folder):
    posts = [str(n) for n in range(100)]

    def replies(folder):
        with serving.load(run_folder / folder) as model:
            return [reply.text for reply in model.reply(posts)]

    with ThreadPoolExecutor() as pool:
        found = list(pool.map(replies, ["", "export", "export/9"]))
    assert found == [[f"{mark}: {post}" for post in posts] for mark in ("one", "one", "two")]


def test_it_works_inside_an_event_loop_as_in_a_notebook(run_folder):
    async def cell():
        return serving.load(str(run_folder)).reply(["hi"] * 40)

    assert {reply.text for reply in asyncio.run(cell())} == {"one: hi"}


def test_every_failure_is_a_serving_error(run_folder):
    with pytest.raises(serving.ServingError, match="missing") as caught:
        serving.load(run_folder / "missing")
    assert caught.value.code == StatusCode.NOT_FOUND
    with serving.load(run_folder) as model:
        with pytest.raises(serving.ServingError, match="must be one string"):
            model.reply(["Hi", ["Hi", None]])
        with pytest.raises(serving.ServingError, match="The model failed") as caught:
            model.reply(["secret", "fail"])
        assert "secret" not in str(caught.value)
    with pytest.raises(serving.ServingError):
        model.reply(["hi"])

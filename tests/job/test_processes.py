"""Real processes: signals, a full disk, and two workers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.jobs import checkpoint_values, tiny_job
from trainer.run.checkpoints import latest_progress
from trainer.task import main

SETTINGS = (
    "train.epochs=40,train.batch_tokens=100,train.learning_rate=0.001,train.checkpoint_steps=20,"
    "model.dropout=0.1,adversarial.max_words=6,adversarial.discriminator_steps=6,adversarial.rounds=6"
)
PATIENCE = 300
# No file can grow as large as a checkpoint.
FULL_DISK = ("sh", "-c", 'ulimit -f 150; PYTHONDONTWRITEBYTECODE=1 exec "$@"', "sh")


@pytest.fixture
def start(tmp_path):
    started = []

    def start(job, workers=1, through=()):
        with (
            socket.create_server(("127.0.0.1", 0)) as one,
            socket.create_server(("127.0.0.1", 0)) as two,
        ):
            addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)][:workers]
        for index in range(workers):
            described = {
                "cluster": {"worker": addresses},
                "task": {"type": "worker", "index": index},
            }
            environment = os.environ | {"TF_CONFIG": json.dumps(described), "no_proxy": "127.0.0.1"}
            with open(tmp_path / f"{len(started)}.log", "w") as log:
                command = [*through, sys.executable, "-m", "trainer.task", *job]
                started.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return started[-workers:]

    yield start
    for at, process in enumerate(started):
        process.kill()
        process.wait()
        print((tmp_path / f"{at}.log").read_text()[-3000:])


def statuses(processes):
    return [process.wait(PATIENCE) for process in processes]


def after_next_checkpoint(folder, process):
    before, deadline = set(folder.glob("checkpoints/*.index")), time.monotonic() + PATIENCE
    while len(set(folder.glob("checkpoints/*.index")) - before) < 2:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return process


@pytest.fixture(scope="module")
def unbroken(animals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert main(tiny_job("gan_ael", animals[0], folder, SETTINGS, mode="train")) == 0
    return folder


def test_sigterm_kill_and_a_full_disk_lose_nothing(start, animals, unbroken, tmp_path):
    folder = tmp_path / "run"
    job = tiny_job("gan_ael", animals[0], folder, SETTINGS, mode="train")
    for number, status in [(signal.SIGTERM, 143), (signal.SIGKILL, -9)]:
        process = after_next_checkpoint(folder, *start(job))
        process.send_signal(number)
        assert statuses([process]) == [status]
    saved = latest_progress(f"{folder}/checkpoints")

    assert statuses(start(job, through=FULL_DISK)) == [1]
    assert "Traceback" not in (tmp_path / "2.log").read_text()
    assert latest_progress(f"{folder}/checkpoints") == saved
    assert main(job) == 0
    np.testing.assert_equal(checkpoint_values(folder), checkpoint_values(unbroken))


def test_two_workers_fail_together_restart_and_equal_one(start, animals, unbroken, tmp_path):
    folder = tmp_path / "run"
    job = tiny_job("gan_ael", animals[0], folder, SETTINGS, mode="train")
    chief, other = start(job, workers=2)
    after_next_checkpoint(folder, other).kill()
    assert chief.wait(90) != 0
    shutil.copytree(folder, tmp_path / "alone")
    assert statuses(start([*job, "--mode", "train_and_eval"], workers=2)) == [0, 0]
    assert [path.name for path in folder.glob("export/*")] == ["1"]
    assert main(["--model_dir", str(tmp_path / "alone"), "--mode", "train"]) == 0
    wanted = checkpoint_values(unbroken)
    for run in (folder, tmp_path / "alone"):
        assert latest_progress(f"{run}/checkpoints")["adversarial"].step == 12
        for name, value in checkpoint_values(run).items():
            # On single posts the gradient of age_bias is only rounding, which Adam scales up.
            if not name.startswith("age_bias."):
                np.testing.assert_allclose(value, wanted[name], atol=1e-4, err_msg=name)

import time
from pathlib import Path

import pytest
import tensorflow as tf

from trainer.errors import InputError
from trainer.training.checkpoints import Checkpoints, Progress, latest_progress, load_best


@pytest.fixture
def folder(tmp_path):
    """Steps 1 and 2, each with its number as the weight. Step 1 is the best."""
    weight = tf.Variable([[0.0]])
    checkpoints = Checkpoints(str(tmp_path), {"a.kernel": weight}, {}, writes=True)
    for step in (1, 2):
        weight.assign([[step]])
        checkpoints.save({"stage": Progress(step)})
        if step == 1:
            checkpoints.save_best(step)
    return str(tmp_path)


def restored(folder):
    weight = tf.Variable([[0.0]])
    progress = Checkpoints(folder, {"a.kernel": weight}, {}, writes=False).restore()
    assert progress == latest_progress(folder) == {"stage": Progress(weight.numpy().item())}
    return progress["stage"].step


def damage(folder, name):
    [file] = Path(folder).glob(f"{name}.data-*")
    file.write_bytes(bytes(file.stat().st_size))


def test_damaged_checkpoints_are_passed_over_until_none_is_left(folder):
    assert restored(folder) == 2
    damage(folder, "ckpt-2")
    assert restored(folder) == 1
    damage(folder, "ckpt-1")
    with pytest.raises(InputError, match="no checkpoint can be read"):
        restored(folder)


def test_a_run_resumes_on_a_machine_whose_clock_is_behind(folder, monkeypatch):
    earlier = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: earlier)
    assert restored(folder) == 2


def test_the_best_weights_are_loaded_by_name_and_a_grown_kernel_is_padded(folder):
    weights = {"a.kernel": tf.Variable([[9.0], [9.0]]), "b.bias": tf.Variable([9.0])}
    assert load_best(folder, weights) == ["b.bias"]
    assert weights["a.kernel"].numpy().tolist() == [[1], [0]]
    damage(folder, "best/ckpt-1")
    with pytest.raises(InputError, match="no readable best"):
        load_best(folder, weights)

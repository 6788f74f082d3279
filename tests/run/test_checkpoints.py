from pathlib import Path

import pytest
import tensorflow as tf

from trainer.errors import InputError
from trainer.run.checkpoints import Checkpoints, Progress, latest_progress, load_best, stored_steps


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


def best(folder):
    weight = tf.Variable([[9.0]])
    load_best(folder, {"a.kernel": weight})
    return weight.numpy().item()


@pytest.mark.parametrize("name", ["checkpoint", "best/checkpoint"])
def test_an_emptied_list_of_checkpoints_loses_nothing(folder, name):
    Path(folder, name).write_bytes(b"")
    assert (restored(folder), best(folder)) == (2, 1)


def test_damaged_best_weights_come_from_the_nearest_whole_checkpoint(folder, capsys):
    damage(folder, "best/ckpt-1")
    assert best(folder) == 1
    assert "the same weights" in capsys.readouterr().err
    damage(folder, "ckpt-1")
    assert best(folder) == 2
    assert "weights that validation did not choose" in capsys.readouterr().err


def test_damaged_later_checkpoints_do_not_push_out_whole_ones(tmp_path):
    checkpoints = Checkpoints(str(tmp_path), {"a.kernel": tf.Variable([[0.0]])}, {})
    for step in (1, 5, 6, 2):
        checkpoints.save({"stage": Progress(step)})
    assert stored_steps(str(tmp_path)) == [2, 1]


def test_weights_of_another_shape_are_refused(folder):
    with pytest.raises(InputError, match=r"does not fit config.yaml \(a.kernel\)"):
        load_best(folder, {"a.kernel": tf.Variable([[9.0], [9.0]])})

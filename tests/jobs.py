"""Runs `trainer.task`, and reads what it left."""

import tensorflow as tf

from trainer.training.checkpoints import best_checkpoint


def tiny_job(config, data, folder, *changes, mode="train_and_eval"):
    flags = [
        "--config",
        config,
        "--config",
        "tiny",
        "--data",
        str(data),
        "--model_dir",
        str(folder),
    ]
    return [*flags, "--mode", mode, *(f"--params_override={text}" for text in changes)]


def checkpoint_values(run, best=False):
    """The generator's weights in a run's latest or best checkpoint."""
    find = best_checkpoint if best else tf.train.latest_checkpoint
    reader = tf.train.load_checkpoint(find(f"{run}/checkpoints"))
    names = [name for name in reader.get_variable_to_shape_map() if name.startswith("weights/")]
    assert names
    return {name: reader.get_tensor(name) for name in names}

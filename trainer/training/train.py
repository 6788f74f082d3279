"""Puts a run's model, stages, checkpoints and summaries together, and runs the loop."""

from contextlib import closing

import tensorflow as tf

from trainer import overrides, storage
from trainer.assembly import build_generator
from trainer.config import Config
from trainer.data.prepared import Prepared
from trainer.model.component import named_weights
from trainer.run_folder import RunFolder
from trainer.training.adversarial import adversarial_stages
from trainer.training.checkpoints import Checkpoints, load_best
from trainer.training.cluster import Cluster
from trainer.training.hardware import set_precision
from trainer.training.likelihood import likelihood_stage
from trainer.training.loop import Loop
from trainer.training.preview import Preview
from trainer.training.setting import Setting
from trainer.training.stage import Stage
from trainer.training.summaries import Summaries


def train(run: RunFolder, config: Config, data: Prepared, cluster: Cluster) -> None:
    precision, manifest = set_precision(config.train.precision), run.manifest()
    assert manifest is not None
    with cluster.strategy.scope():
        model = build_generator(
            config, data, run.transe(), cudnn=bool(tf.config.list_logical_devices("GPU"))
        )
        preview = Preview(model, data, config.decode)
        setting = Setting(
            model, config, data.examples("train"), data.examples("valid"), cluster, preview
        )
        stages = build_stages(setting, manifest.pretrained)
    weights = named_weights(model)
    count = sum(weight.shape.num_elements() for weight in weights.values())
    notes = [
        f"Training {config.name}: {count:,} weights, {precision}, {cluster.replicas} replica(s)."
    ]
    if config.init_from and not run.has("checkpoints/checkpoint"):
        fresh = {
            name.split(".")[0]
            for name in load_best(RunFolder(config.init_from).checkpoints, weights)
        }
        notes.append(
            f"Starting from {config.init_from}"
            + f", with new weights in {', '.join(sorted(fresh))}" * bool(fresh)
            + "."
        )
    if cluster.is_chief:
        print(*notes, sep="\n", flush=True)
    optimizers = {
        f"{stage.name}_{at}": move.optimizer
        for stage in stages
        for at, move in enumerate(stage.moves)
    }
    checkpoints = Checkpoints(run.checkpoints, weights, optimizers, cluster.is_chief)
    with closing(Summaries(run.logs if cluster.is_chief else None)) as summaries:
        summaries.hyperparameters(overrides.flatten(config))
        if data.topics is not None and cluster.is_chief:
            _show_topics(run, summaries)
        progress = Loop(
            cluster, checkpoints, summaries, config.seed, config.train.checkpoint_steps
        ).run(stages)
        summaries.embeddings(data.dialogues.lexicon.words, model.embedding.table.numpy())
    last = stages[-1]
    if cluster.is_chief and last.start_competes and not progress[last.name].best_step:
        print(
            f"No {last.name} step beat the starting generator on validation, so that one is kept."
        )


def build_stages(setting: Setting, pretrained: bool = False) -> list[Stage]:
    return ([] if pretrained else [likelihood_stage(setting)]) + adversarial_stages(setting)


def _show_topics(run: RunFolder, summaries: Summaries) -> None:
    names = [name for name in tf.io.gfile.listdir(run / "topics") if name.endswith(".png")]
    images = {
        f"topics/{name.removesuffix('.png')}": storage.read(run / f"topics/{name}")
        for name in names
    }
    summaries.pages({"topics": storage.read(run / "topics/topics.md").decode()}, images, 0)

"""Puts a run's model, stages, checkpoints and summaries together, and runs the loop."""

from collections.abc import Callable, Sequence
from contextlib import closing

import tensorflow as tf

from trainer.config import overrides
from trainer.config.schema import Config
from trainer.data.text import TURN_SEPARATOR
from trainer.errors import InputError
from trainer.evaluation.validation import ValidationPosts
from trainer.features.prepared import Prepared
from trainer.job import ancestry
from trainer.models.family import Model
from trainer.models.registry import family_of
from trainer.run import storage
from trainer.run.checkpoints import Checkpoints
from trainer.run.folder import RunFolder
from trainer.training.cluster import Cluster
from trainer.training.hardware import precision
from trainer.training.inputs import TrainingInputs
from trainer.training.loop import Loop
from trainer.training.stage import Stage, Validation
from trainer.training.summaries import Summaries, markdown_table

_SHOWN_REPLIES = 12


def train(
    run: RunFolder,
    config: Config,
    data: Prepared,
    cluster: Cluster,
    save_settings: Callable[[], None],
) -> None:
    manifest = run.manifest()
    assert manifest is not None
    if data.dialogues.lexicon.is_empty:
        raise InputError(
            f"{config.data.path}: no word occurs in data.min_count={config.data.min_count} "
            "different training conversations. Add conversations, or lower data.min_count."
        )
    with precision(config.train.precision) as policy:
        with cluster.strategy.scope():
            model = family_of(config)(config, data, training=True)
        inputs = TrainingInputs(config, cluster, _previewer(model), manifest.pretrained)
        with cluster.strategy.scope():
            stages = model.stages(inputs)
        count = sum(weight.shape.num_elements() for weight in model.weights.values())
        notes = [
            f"Training {config.name}: {count:,} weights, {policy}, {cluster.replicas} replica(s).",
            *model.describe(),
        ]
        if config.init_from and not run.can_resume:
            notes.append(ancestry.inherit(model))
        if cluster.is_chief:
            print(*notes, sep="\n", flush=True)
        state = training_state(stages)
        checkpoints = Checkpoints(
            run.checkpoints, model.weights, state, cluster.is_chief, save_settings
        )
        with closing(Summaries(run.logs if cluster.is_chief else None)) as summaries:
            summaries.hyperparameters(overrides.flatten(config))
            _show_topics(run, summaries)
            loop = Loop(cluster, checkpoints, summaries, config.seed, config.train.checkpoint_steps)
            progress = loop.run(stages)
            summaries.embeddings(*model.token_vectors())
    last = stages[-1]
    if cluster.is_chief and last.start_competes and not progress[last.name].best_step:
        print(
            f"No {last.name} step beat the starting generator on validation, so that one is kept."
        )


def training_state(stages: Sequence[Stage]) -> dict[str, tf.Variable]:
    """Every optimiser's state and the weights that it moves, such as a discriminator's."""
    state: dict[str, tf.Variable] = {}
    for optimizer in (update.optimizer for stage in stages for update in stage.updates):
        moved = zip(optimizer.names, optimizer.moved, strict=True)
        state |= {f"weights/{name}": weight for name, weight in moved}
        state |= {f"optimizers/{key}": variable for key, variable in optimizer.state.items()}
    return state


def _previewer(model: Model) -> Callable[[], Validation]:
    """Replies to validation posts as the model trains: their diversity, and a few to read."""
    module, posts = model.live_module(), ValidationPosts(model.data, model.previewed_posts)
    unknown = {"unknown_rate": module.unknown_rate(model.data.dialogues.valid.replies)}

    def preview() -> Validation:
        replies = posts.replies(module.answer)
        said = (post.replace(TURN_SEPARATOR, " ▸ ") for post in posts.pairs.posts)
        rows = list(zip(said, replies, posts.pairs.replies, strict=True))
        shown = rows[:: max(1, len(rows) // _SHOWN_REPLIES)][:_SHOWN_REPLIES]
        table = markdown_table(["post", "reply", "reference"], shown)
        return Validation(posts.measure(replies) | unknown, {"replies": table}, model.figures())

    return preview


def _show_topics(run: RunFolder, summaries: Summaries) -> None:
    if summaries.folder and run.has("topics/topics.md"):
        names = [name for name in storage.names(run / "topics") if name.endswith(".png")]
        images = {f"topics/{name[:-4]}": storage.read(run / f"topics/{name}") for name in names}
        summaries.pages({"topics": storage.read(run / "topics/topics.md").decode()}, images, 0)

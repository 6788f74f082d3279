"""Builds the shipped configs at a size that tests can afford."""

import numpy as np
import tensorflow as tf

from trainer import overrides
from trainer.assembly import build_generator
from trainer.config import Config
from trainer.data.prepared import prepare
from trainer.data.readers import Corpus
from trainer.flags import shipped_configs
from trainer.model.component import named_weights
from trainer.training.transe import TransEVectors

OVERLAYS = ("tiny", "gpu")
MODELS = [name for name in shipped_configs() if name not in OVERLAYS]
SMALL = "model.cutoffs=[16,32],model.embedding_size=32,model.encoder_size=16,model.decoder_size=32"


def config_of(name, *changes):
    config = Config()
    for part in (name, "tiny"):
        overrides.apply_file(config, part)
    for text in (SMALL, *changes):
        overrides.apply_text(config, text)
    return config


def distinct(*sections):
    """One name for each different setting of `sections` among the shipped configs."""
    keys = {
        name: repr([getattr(config_of(name), part).as_dict() for part in sections])
        for name in MODELS
    }
    return sorted({key: name for name, key in keys.items()}.values())


def data_of(config, animals):
    config.data.path, config.knowledge.path = animals
    return prepare(Corpus(config.data.path, config.data), config)


def generator_of(config, data, spread=0.0):
    """`spread` adds noise to every weight, so that no part is near zero or uniform."""
    random, transe = np.random.default_rng(0), None
    if config.knowledge.reader != "none":
        vectors = (random.normal(size=(n, 6)) for n in (data.graph.size, len(data.graph.relations)))
        transe = TransEVectors(*vectors, 0.0, 0.0)
    model = build_generator(config, data, transe)
    if spread:
        shake(model, spread)
    if spread and model.gate is not None:
        model.gate.bias.assign([0.0])
    return model


def shake(layer, spread=0.3):
    random = np.random.default_rng(1)
    for weight in named_weights(layer).values():
        weight.assign_add(random.normal(0, spread, weight.shape).astype(np.float32))
    return layer


def planned(model, posts):
    """The posts' context, under the first topic and a fixed z."""
    context, rows = model.encode(tf.constant(posts)), len(posts)
    if model.planner is None:
        return context
    latents = tf.fill([rows, 1, model.planner.latent_size], 0.5)
    return context._replace(
        plan=model.planner(context.summary, tf.zeros([rows], tf.int32), latents)
    )


def whole(words):
    """Every id of a distribution, and [rows, ids] of log-probabilities."""
    parts = [band.scores(None) for band in words.bands()]
    ids = np.concatenate([part.span.words(tf.range(part.span.size)) for part in parts])
    return ids, np.concatenate([part.values for part in parts], 1)


def values(weights):
    return {name: weight.numpy() for name, weight in weights.items()}

"""The two OpenNMT-tf peers."""

from pathlib import Path

import numpy as np
import opennmt
import tensorflow as tf

WIDTH = 256
DROPOUT = 0.1
_VECTOR_SPREAD = 0.02


def transformer() -> opennmt.models.Model:
    return opennmt.models.Transformer(
        num_layers=2,
        num_units=WIDTH,
        num_heads=4,
        ffn_inner_dim=1024,
        dropout=DROPOUT,
        # Dropout masks are slow on a CPU, and these two are the largest.
        attention_dropout=0.0,
        ffn_dropout=0.0,
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    )


def gru() -> opennmt.models.Model:
    cell = {"num_layers": 1, "cell_class": tf.keras.layers.GRUCell, "dropout": DROPOUT}
    return opennmt.models.SequenceToSequence(
        opennmt.inputters.WordEmbedder(WIDTH),
        opennmt.inputters.WordEmbedder(WIDTH),
        opennmt.encoders.RNNEncoder(num_units=WIDTH, bidirectional=True, **cell),
        opennmt.decoders.AttentionalRNNDecoder(
            num_units=2 * WIDTH, bridge_class=opennmt.layers.CopyBridge, **cell
        ),
    )


def build(name: str, pairs: Path) -> opennmt.models.Model:
    model = {"gru": gru, "transformer": transformer}[name]()
    vocabulary = str(pairs / "vocabulary.txt")
    model.initialize(
        {"source_vocabulary": vocabulary, "target_vocabulary": vocabulary},
        # Outside training the model also decodes, which a perplexity does not need.
        params={"average_loss_in_time": True, "maximum_decoding_length": 1},
    )
    return model


def head_start(model: opennmt.models.Model, pairs: Path) -> None:
    """Gives the peer what Rejoinder starts from: the word vectors and the words' frequencies."""
    start = np.load(pairs / "start.npz")
    projection = np.random.default_rng(0).normal(size=(start["vectors"].shape[1], WIDTH))
    vectors = start["vectors"] @ projection
    known = vectors.any(axis=1)
    vectors[known] -= vectors[known].mean(axis=0)
    vectors *= _VECTOR_SPREAD / vectors[known].std()
    model.labels_inputter.embedding.assign_add(vectors.astype(np.float32))
    shares = (start["counts"] + 0.1) / start["counts"].sum()
    model.decoder.output_layer.bias.assign(np.log(shares).astype(np.float32))

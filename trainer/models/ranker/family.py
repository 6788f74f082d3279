"""A fine-tuned sentence encoder and its bank of replies as a model family."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data import text
from trainer.data.batches import Batch
from trainer.data.language import is_english
from trainer.data.readers import Corpus
from trainer.errors import InputError
from trainer.features.backbone import Backbone
from trainer.features.prepared import Prepared
from trainer.models.family import Model
from trainer.models.layers.weights import named_weights, transfer
from trainer.models.ranker.architecture import Architecture
from trainer.models.ranker.bank import Bank, build_bank, reply_vectors
from trainer.models.ranker.encoder import DualEncoder
from trainer.models.ranker.examples import Stretch, batch_of, held_out_stretches, training_stretches
from trainer.models.ranker.fine_tuning import fine_tuning_stage
from trainer.models.ranker.index import Index, fixed_index
from trainer.models.ranker.subwords import Subwords, subwords_of
from trainer.models.ranker.text_to_text import RankerText
from trainer.models.ranker.tokens import Tokens
from trainer.training.inputs import TrainingInputs
from trainer.training.stage import Stage

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PREVIEWED_REPLIES = 300
_VALIDATION_BATCHES, _VALIDATION_PAIRS = 8, 100  # In each.


class Ranker(Model):
    previewed_posts = 32

    def __init__(self, config: Config, data: Prepared, training: bool = False) -> None:
        super().__init__(config, data)
        assert data.backbone is not None
        keras.utils.set_random_seed(config.seed)
        sizes, subwords = _describe(data.backbone)
        self.tokens = Tokens(subwords, config.data, sizes.positions)
        tensors = {key.removeprefix("bert."): of for key, of in data.backbone.tensors().items()}
        try:
            given = config.data.history_turns, config.model.dropout
            self.encoder = DualEncoder(sizes, tensors, *given)
        except KeyError as name:
            raise InputError(
                f"ranker.model={config.ranker.model}: its weight {name} is missing. "
                "Give a whole model, in a new --model_dir."
            ) from None

    @classmethod
    def backbone(cls, config: Config) -> Backbone:
        name = config.ranker.model
        if name == "auto":
            corpus = Corpus(config.data.path, config.data)
            english = is_english(turn.text for talk in corpus for turn in talk.turns)
            name = ENGLISH if english else MULTILINGUAL
            print(
                f"The corpus is {'in' if english else 'not in'} English, so the encoder is {name}."
            )
        return Backbone.fetch(name, "ranker.model", _describe)

    @property
    def weights(self) -> dict[str, tf.Variable]:
        weights = named_weights(self.encoder)
        for block in self.encoder.bert.blocks:
            weights |= named_weights(block, f"bert.{block.name}.")
        return weights

    @cached_property
    def stretches(self) -> list[Stretch]:
        return training_stretches(
            self.data.dialogues, self.tokens, self.config.ranker.tokens, self.sample_seed
        )

    @cached_property
    def bank(self) -> Bank:
        return build_bank(self.data, self.stretches, self.config)

    def describe(self) -> list[str]:
        kind = "approved" if self.data.answers else "common"
        return [
            f"The bank has {len(self.bank.texts):,} {kind} replies, and {self.bank.share:.0%} of "
            "the training pairs have one of them."
            + " --answers gives others."
            * (not self.data.answers)
        ]

    def stages(self, inputs: TrainingInputs) -> list[Stage]:
        given = self.weights, self.stretches, self._validation_batches(), inputs
        return [fine_tuning_stage(self.encoder, *given)]

    def live_module(self) -> RankerText:
        """With the first of the replies, which it has to encode anew for each call."""
        bank = self.bank.first(_PREVIEWED_REPLIES)
        table = self.tokens.table(text.as_tensor(bank.texts))
        index = Index(lambda: self.encoder.turns(table))
        config = self.config.replace(decode={"temperature": 0.0})
        return RankerText(self.encoder, self.tokens, bank, index, config)

    def final_module(self) -> RankerText:
        given = self.encoder, self.tokens
        vectors = reply_vectors(self.bank, self.stretches, *given, self.config.data.min_count)
        return RankerText(*given, self.bank, fixed_index(vectors), self.config)

    def inherit(self, parent: Self, values: Mapping[str, np.ndarray]) -> list[str]:
        return transfer(values, {}, self.weights, {})

    def token_vectors(self) -> tuple[Sequence[str], np.ndarray]:
        """A ranker's tokens are whole replies."""
        texts = self.bank.texts[:_PREVIEWED_REPLIES]
        vectors = self.encoder.turns(self.tokens.table(text.as_tensor(texts)))
        return [" ".join(reply.split()) for reply in texts], vectors.numpy()

    def _validation_batches(self) -> list[Batch]:
        """Random conversations, each with its pairs together, since they share their turns."""
        valid = self.data.dialogues.valid
        ranks = np.random.default_rng(0).permutation(valid.conversations.max() + 1)
        rows = np.argsort(ranks[valid.conversations], kind="stable")
        pairs = valid.take(rows[: _VALIDATION_BATCHES * _VALIDATION_PAIRS])
        stretches = held_out_stretches(pairs, self.tokens)
        starts = range(0, len(stretches), _VALIDATION_PAIRS)
        return [batch_of(stretches[at : at + _VALIDATION_PAIRS]) for at in starts]


def _describe(backbone: Backbone) -> tuple[Architecture, Subwords]:
    """Refuses a model that is not built."""
    return Architecture.of(backbone), subwords_of(backbone)

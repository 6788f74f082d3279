"""The encoder-decoder as a model family."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.sentences import END, UNKNOWN
from trainer.features.content_words import content_words
from trainer.features.prepared import Prepared
from trainer.models.family import PLAIN_DECODING, Model
from trainer.models.layers.weights import RowBlocks, named_weights, transfer
from trainer.models.methods.adversarial import Method, adversarial_stages
from trainer.models.methods.feature_matching import FeatureMatching
from trainer.models.methods.planner import topic_shares
from trainer.models.seq2seq.attention_plots import AttentionPlots
from trainer.models.seq2seq.generator import Generator
from trainer.models.seq2seq.retrieval import GraphTables
from trainer.models.seq2seq.stages.adversarial_task import Seq2SeqTask
from trainer.models.seq2seq.stages.likelihood import likelihood_stage
from trainer.models.seq2seq.stages.policy_gradient import PolicyGradient
from trainer.models.seq2seq.stages.soft_feature_matching import SoftFeatureMatching
from trainer.models.seq2seq.text_to_text import Seq2SeqText
from trainer.models.seq2seq.tokens import examples, stand_ins
from trainer.training.inputs import TrainingInputs
from trainer.training.stage import Stage


class Seq2Seq(Model):
    def __init__(self, config: Config, data: Prepared, training: bool = False) -> None:
        super().__init__(config, data)
        cudnn = training and bool(tf.config.list_logical_devices("GPU"))
        self.generator = build_generator(config, data, cudnn)

    @property
    def weights(self) -> dict[str, tf.Variable]:
        return named_weights(self.generator)

    def stages(self, inputs: TrainingInputs) -> list[Stage]:
        train, valid = (examples(self.data, split, self.config) for split in ("train", "valid"))
        given, lexicon = (train, valid, inputs), self.data.dialogues.lexicon
        content = content_words(lexicon, self.data.dialogues.train)[: lexicon.size]
        first = [] if inputs.pretrained else [likelihood_stage(self.generator, *given, content)]
        if self.config.adversarial.method == "none":
            return first
        return first + adversarial_stages(adversarial_method(self.generator, self.config), *given)

    def live_module(self) -> Seq2SeqText:
        return Seq2SeqText(self.generator, self.data, self.config.replace(decode=PLAIN_DECODING))

    def final_module(self) -> Seq2SeqText:
        self.generator.embedding.freeze()
        return Seq2SeqText(self.generator, self.data, self.config)

    def inherit(self, parent: Self, values: Mapping[str, np.ndarray]) -> list[str]:
        growing = [name for name in self.weights if name.startswith("embedding.")]
        return transfer(values, parent._row_blocks(), self.weights, self._row_blocks(), growing)

    def token_vectors(self) -> tuple[Sequence[str], np.ndarray]:
        lexicon = self.data.dialogues.lexicon
        return lexicon.words[: lexicon.size], self.generator.embedding.table.numpy()

    def figures(self) -> dict[str, bytes]:
        return self._attention_plots() if self.generator.copies_triples else {}

    @cached_property
    def _attention_plots(self) -> AttentionPlots:
        return AttentionPlots(self.generator, self.data, self.config)

    def _row_blocks(self) -> RowBlocks:
        """Another graph has other relations, and its TransE vectors lie in a space of their own."""
        blocks, graph, transe = dict(self.generator.row_blocks()), self.data.graph, self.data.transe
        if self.generator.retriever is not None and graph is not None and transe is not None:
            space = {f"transe {zlib.crc32(transe.relations.tobytes())}": transe.relations.shape[1]}
            word = self.config.model.embedding_size * self.config.knowledge.word_embeddings
            relations = {f"relation {name}": 2 for name in graph.relations}
            blocks["retriever.entity_mlp.kernel"] = space | {"word": word}
            blocks["retriever.relation_mlp.kernel"] = space
            blocks["retriever.relation_bias"] = relations | {"self-loop": 1}
        return blocks


def adversarial_method(model: Generator, config: Config) -> Method:
    task = Seq2SeqTask(model, config)
    if config.adversarial.method == "policy_gradient":
        return PolicyGradient(task)
    return SoftFeatureMatching(task) if config.adversarial.paper_recipe else FeatureMatching(task)


def build_generator(config: Config, data: Prepared, cudnn: bool = False) -> Generator:
    keras.utils.set_random_seed(config.seed)
    lexicon, replies = data.dialogues.lexicon, data.dialogues.train.replies
    shares, tables = topic_shares(config.planner, data.topics), None
    if (graph := data.graph) is not None and (transe := data.transe) is not None:
        directed = 2 * graph.relation_ids + ~graph.outgoing
        tables = GraphTables(
            graph.neighbours, directed, graph.content, transe.entities, transe.relations
        )
    model = Generator(config, lexicon.size, shares, tables, stand_ins(lexicon), cudnn)
    counts = np.zeros(len(lexicon.words))
    np.add.at(counts, replies.ids, 1)
    counts[END], counts[UNKNOWN] = len(replies), counts[UNKNOWN] + counts[lexicon.size :].sum()
    model.embedding.start_from(counts[: lexicon.size], data.vectors[: lexicon.size])
    return model

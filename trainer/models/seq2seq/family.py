"""The encoder-decoder as a model family."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.data.sentences import END, UNKNOWN
from trainer.features.content_words import content_words
from trainer.features.prepared import Prepared
from trainer.models.family import Model
from trainer.models.layers.weights import RowBlocks, named_weights, transfer
from trainer.models.seq2seq.attention_plots import AttentionPlots
from trainer.models.seq2seq.generator import Generator
from trainer.models.seq2seq.mmi_tuning import tune_anti_lm
from trainer.models.seq2seq.retrieval import GraphTables
from trainer.models.seq2seq.stages.adversarial import adversarial_stages
from trainer.models.seq2seq.stages.likelihood import likelihood_stage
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
        given, lexicon = (self.generator, train, valid, inputs), self.data.dialogues.lexicon
        content = content_words(lexicon, self.data.dialogues.train)[: lexicon.size]
        first = [] if inputs.pretrained else [likelihood_stage(*given, content)]
        return first + adversarial_stages(*given)

    def live_module(self) -> Seq2SeqText:
        plain = {"temperature": 0.0, "beam_size": 1, "drafts": 1}
        plain |= {"anti_lm_weight": 0.0, "tune_anti_lm": False}
        return Seq2SeqText(self.generator, self.data, self.config.replace(decode=plain))

    def final_module(self) -> Seq2SeqText:
        self.generator.embedding.freeze()
        module = Seq2SeqText(self.generator, self.data, self.config)
        if self.config.decode.tune_anti_lm:
            module.replier.mmi = tune_anti_lm(module, self.data)
            module.tuned = module.replier.mmi._asdict()
        return module

    def inherit(self, parent: Self, values: Mapping[str, np.ndarray]) -> list[str]:
        growing = [name for name in self.weights if name.startswith("embedding.")]
        return transfer(values, parent._row_blocks(), self.weights, self._row_blocks(), growing)

    def token_vectors(self) -> tuple[Sequence[str], np.ndarray]:
        lexicon = self.data.dialogues.lexicon
        return lexicon.words[: lexicon.size], self.generator.embedding.table.numpy()

    def figures(self) -> dict[str, bytes]:
        return self._attention_plots() if self.generator.copies_triples else {}

    @classmethod
    def is_pretrained_by(cls, parent: Config, config: Config, same_triples: bool) -> bool:
        """True for an adversarial run that starts from the very generator that it describes."""

        def generator(of: Config) -> list[Any]:
            planner, reads = of.planner, of.knowledge.reader != "none"
            plans = planner.topic, planner.first_word, planner.hidden_size, planner.latent_size
            shape = of.model.sinh_encoder, of.model.copy, of.data.history_turns, of.data.reply_as
            return [shape, plans, reads and of.knowledge.replace(path="").as_dict()]

        return (
            config.adversarial.method != "none"
            and generator(config) == generator(parent)
            and (same_triples or config.knowledge.reader == "none")
            and (parent.train.blank_posts > 0 or not config.train.blank_posts)
        )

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


def build_generator(config: Config, data: Prepared, cudnn: bool = False) -> Generator:
    keras.utils.set_random_seed(config.seed)
    lexicon, replies = data.dialogues.lexicon, data.dialogues.train.replies
    shares = tables = None
    if config.planner.topic or config.planner.first_word:
        shares = data.topics.sizes / data.topics.sizes.sum() if data.topics else np.ones(1)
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

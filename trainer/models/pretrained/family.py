"""A fine-tuned chat model as a model family."""

import copy
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import keras
import numpy as np
import safetensors.numpy
import tensorflow as tf

from trainer.config.schema import Config
from trainer.errors import InputError
from trainer.features.backbone import Backbone
from trainer.features.prepared import Prepared
from trainer.models.family import PLAIN_DECODING, Model
from trainer.models.layers.weights import named_weights, transfer
from trainer.models.methods.adversarial import adversarial_stages
from trainer.models.methods.feature_matching import FeatureMatching
from trainer.models.pretrained.adapters import Adapters
from trainer.models.pretrained.adversarial_task import PretrainedTask, PromptedReplies
from trainer.models.pretrained.architecture import Architecture
from trainer.models.pretrained.facts import PromptFacts
from trainer.models.pretrained.fine_tuning import fine_tuning_stage
from trainer.models.pretrained.language_model import LanguageModel
from trainer.models.pretrained.llama import Llama
from trainer.models.pretrained.planning import build_planner, start_planner
from trainer.models.pretrained.prompts import Prompts
from trainer.models.pretrained.sequences import (
    TokenSequence,
    held_out_sequences,
    training_sequences,
)
from trainer.models.pretrained.subwords import SHIFT, Subwords
from trainer.models.pretrained.template import Template, chat_template
from trainer.models.pretrained.text_to_text import PretrainedText
from trainer.run import storage
from trainer.training.inputs import TrainingInputs
from trainer.training.stage import Stage

_COUNTED_WORDS = 1_000_000  # For guesses and suggestions.
_PREVIEW_TOKENS = 40
_GUARDING_POSTS = 64  # The adversarial stage chooses its checkpoint by their replies.


class Pretrained(Model):
    previewed_posts = 12

    def __init__(self, config: Config, data: Prepared, training: bool = False) -> None:
        super().__init__(config, data)
        assert data.backbone is not None
        keras.utils.set_random_seed(config.seed)
        self.base, settings = data.backbone, config.pretrained
        self.architecture, subwords, template = _describe(self.base)
        dialogues, facts = data.dialogues, None
        if data.graph is not None and config.knowledge.reader != "none":
            facts = PromptFacts(data.graph, dialogues.lexicon, subwords, config)
        self.prompts = Prompts(subwords, template, config, dialogues.transcript.tokenised, facts)
        self.adapters = Adapters(self.architecture, settings.tuned_share, settings.rank)
        self.planner = build_planner(config, data.topics, self.architecture.size)
        if config.adversarial.method != "none":
            self.previewed_posts = _GUARDING_POSTS
        if training:
            self.network = Llama(self.architecture, self._tensors(), self.adapters)
        if training and self.planner is not None:
            start_planner(self.planner, data.topics, self.network, self.prompts)

    @classmethod
    def backbone(cls, config: Config) -> Backbone:
        return Backbone.fetch(config.pretrained.model, "pretrained.model", _describe)

    @property
    def weights(self) -> dict[str, tf.Variable]:
        planning = named_weights(self.planner, "planner.") if self.planner else {}
        return self.adapters.weights | planning

    @cached_property
    def sequences(self) -> list[TokenSequence]:
        sample = self.config.pretrained.tokens, self.sample_seed
        return training_sequences(self.data.dialogues, self.prompts, *sample, self._topics("train"))

    def stages(self, inputs: TrainingInputs) -> list[Stage]:
        valid = self.data.dialogues.valid, self.prompts, self._topics("valid")
        tuned, stages = (self.network, self.planner, self.weights, self.sequences), []
        if not inputs.pretrained:
            stages.append(fine_tuning_stage(*tuned, held_out_sequences(*valid), inputs))
        if self.config.adversarial.method != "none":
            model = LanguageModel(self.network, self.prompts)
            task = PretrainedTask(model, self.planner, self.adapters.weights, self.config)
            pairs = PromptedReplies(self.sequences), PromptedReplies(held_out_sequences(*valid))
            stages += adversarial_stages(FeatureMatching(task), *pairs, inputs)
        return stages

    def live_module(self) -> PretrainedText:
        plain = PLAIN_DECODING | {"max_words": _PREVIEW_TOKENS}
        return self._module(
            self.network, self.config.replace(decode=plain, pretrained={"guesses": 0})
        )

    def final_module(self) -> PretrainedText:
        merged, int8 = self.adapters.merged(self._tensors()), self.config.decode.precision == "int8"
        return self._module(Llama(self.architecture, merged, int8=int8), self.config)

    def inherit(self, parent: Self, values: Mapping[str, np.ndarray]) -> list[str]:
        return transfer(values, {}, self.weights, {})

    def token_vectors(self) -> tuple[Sequence[str], np.ndarray]:
        counts = np.bincount(np.concatenate([of.ids[of.learnt] for of in self._counted]))
        ids = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        tokens = [repr(self.prompts.subwords.spellings[at].decode(errors="replace")) for at in ids]
        return tokens, self.network.embedding.numpy()[ids - SHIFT].astype(np.float32)

    def save_pretrained(self, folder: str) -> None:
        """In float32, since rounding the merged weights would change the replies."""
        merged = self.adapters.merged(self._tensors())
        tensors = {name: merged[name].astype(np.float32) for name in self.architecture.shapes}
        storage.write(
            f"{folder}/model.safetensors", safetensors.numpy.save(tensors, {"format": "pt"})
        )
        end, template = self.prompts.template.end - SHIFT, chat_template(self.base)
        changes: dict[str, dict[str, object]] = {
            "config.json": {"torch_dtype": "float32", "dtype": "float32", "eos_token_id": end},
            "generation_config.json": {"eos_token_id": end},
            "tokenizer_config.json": {"chat_template": template},
        }
        for name in set(self.base.descriptions) - {"chat_template.jinja"}:
            storage.write(
                f"{folder}/{name}", json.dumps(self.base.json(name) | changes.get(name, {}))
            )

    @cached_property
    def _counted(self) -> list[TokenSequence]:
        plain = copy.copy(self.prompts)
        plain.facts = None
        return training_sequences(self.data.dialogues, plain, _COUNTED_WORDS, seed=0)

    def _module(self, network: Llama, config: Config) -> PretrainedText:
        return PretrainedText(network, self.planner, self.prompts, self._counted, self.data, config)

    def _topics(self, split: str) -> np.ndarray | None:
        """Each pair's. A planner that picks only the first word has one topic."""
        if self.planner is None:
            return None
        pairs = (
            self.data.dialogues.training if split == "train" else self.data.dialogues.valid.store
        )
        return getattr(self.data.labels, split) if self.data.labels else np.zeros(len(pairs), int)

    def _tensors(self) -> dict[str, np.ndarray]:
        tensors = self.base.tensors()
        for name, shape in self.architecture.shapes.items():
            if np.shape(tensors.get(name, ())) != shape:
                raise InputError(
                    f"pretrained.model={self.config.pretrained.model}: its {name} is missing, or "
                    "does not fit its config.json. Give a whole model, in a new --model_dir."
                )
        return tensors


def _describe(backbone: Backbone) -> tuple[Architecture, Subwords, Template]:
    """Refuses a model that is not built."""
    architecture = Architecture.of(backbone)
    subwords = Subwords(backbone, architecture.vocabulary_size)
    return architecture, subwords, Template.of(backbone, subwords)

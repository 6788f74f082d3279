"""What a job sees of a model, whatever its family."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from trainer.config.schema import Config
from trainer.errors import InputError
from trainer.export.signatures import TextToText
from trainer.features.backbone import Backbone
from trainer.features.prepared import Prepared
from trainer.training.inputs import TrainingInputs
from trainer.training.stage import Stage

PLAIN_DECODING = {"temperature": 0.0, "beam_size": 1, "drafts": 1, "anti_lm_weight": 0.0}


class Model(ABC):
    """One run's model. A family is a subclass, listed in `models/registry.py`.

    It turns the prepared words into tokens of its own, and builds its layers in its constructor.
    """

    previewed_posts = 2000  # How many validation posts are answered at each validation.

    def __init__(self, config: Config, data: Prepared, training: bool = False) -> None:
        """Only a model built for `training` may use ops that need a GPU."""
        self.config, self.data = config, data

    @property
    @abstractmethod
    def weights(self) -> dict[str, tf.Variable]:
        """By the names under which they are stored."""

    @abstractmethod
    def stages(self, inputs: TrainingInputs) -> list[Stage]: ...

    @abstractmethod
    def live_module(self) -> TextToText:
        """Follows the weights as they train, and decodes plainly, to show them alone."""

    @abstractmethod
    def final_module(self) -> TextToText:
        """What is evaluated and exported. The weights may not change after this call."""

    @abstractmethod
    def inherit(self, parent: Self, values: Mapping[str, np.ndarray]) -> list[str]:
        """Starts from a parent's weights, and lists those for which it had none."""

    @abstractmethod
    def token_vectors(self) -> tuple[Sequence[str], np.ndarray]:
        """Tokens from common to rare, and their embeddings, for TensorBoard's projector."""

    @property
    def sample_seed(self) -> int:
        """A child draws another sample than its parent, and so goes on to new conversations."""
        return self.config.seed + zlib.crc32(self.config.init_from.encode())

    def describe(self) -> list[str]:
        """Lines for the user, before training starts."""
        return []

    def figures(self) -> dict[str, bytes]:
        """PNGs by name, which TensorBoard shows at each validation."""
        return {}

    def save_pretrained(self, folder: str) -> None:
        """Writes the model as a Hugging Face folder."""
        raise InputError(f"Transformers has no model like {self.config.family}. Serve its export.")

    @classmethod
    def backbone(cls, config: Config) -> Backbone | None:
        """Fetches the pretrained model that it is built on, if it is."""
        return None

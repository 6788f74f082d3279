"""What a job gives a model to build its stages from."""

from collections.abc import Callable
from dataclasses import dataclass

from trainer.config.schema import Config
from trainer.training.cluster import Cluster
from trainer.training.stage import Validation


@dataclass(frozen=True)
class TrainingInputs:
    config: Config
    cluster: Cluster
    preview: Callable[[], Validation]  # Replies to validation posts, and measures the replies.
    pretrained: bool = False  # Whether the run starts from a parent that has had the first stage.

"""What every stage is built from."""

from dataclasses import dataclass

from trainer.config import Config
from trainer.data.batches import Examples
from trainer.model.generator import Generator
from trainer.training.cluster import Cluster
from trainer.training.preview import Preview


@dataclass(frozen=True)
class Setting:
    model: Generator
    config: Config
    train: Examples
    valid: Examples
    cluster: Cluster
    preview: Preview

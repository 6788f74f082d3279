"""The model families, by the value of the config's `family`."""

from trainer.config.schema import Config
from trainer.models.family import Model
from trainer.models.pretrained.family import Pretrained
from trainer.models.ranker.family import Ranker
from trainer.models.seq2seq.family import Seq2Seq

_FAMILIES: dict[str, type[Model]] = {"seq2seq": Seq2Seq, "pretrained": Pretrained, "ranker": Ranker}


def family_of(config: Config) -> type[Model]:
    return _FAMILIES[config.family]

"""The sizes of a BERT model, as its config.json gives them."""

from typing import NamedTuple, Self

from trainer.errors import InputError
from trainer.features.backbone import Backbone

REMEDY = "Give a model such as sentence-transformers/all-MiniLM-L6-v2."
_PLAIN = {"hidden_act": "gelu", "position_embedding_type": "absolute", "quantization_config": None}


class Architecture(NamedTuple):
    layers: int
    size: int
    inner_size: int
    heads: int
    positions: int
    epsilon: float

    @classmethod
    def of(cls, backbone: Backbone) -> Self:
        config = backbone.json("config.json")
        if (kind := config.get("model_type")) != "bert":
            raise InputError(f"its architecture is {kind}, and only bert is built. {REMEDY}")
        for key, plain in _PLAIN.items():
            if config.get(key, plain) != plain:
                raise InputError(f"it is a BERT with another {key}, which is not built. {REMEDY}")
        sizes = "num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads"
        try:
            given = [config[key] for key in (*sizes, "max_position_embeddings")]
        except KeyError as key:
            raise InputError(f"its config.json lacks {key}. {REMEDY}") from None
        return cls._make([*given, config.get("layer_norm_eps", 1e-12)])

"""The sizes of a Llama model, as its config.json gives them."""

from typing import NamedTuple, Self

from trainer.errors import InputError
from trainer.features.backbone import Backbone

_REMEDY = "Give a model such as HuggingFaceTB/SmolLM2-360M-Instruct."
# Variants of the architecture that are not built, with the value that turns each off.
_PLAIN = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False}


class Architecture(NamedTuple):
    layers: int
    size: int
    inner_size: int
    heads: int
    shared_heads: int  # Of keys and values. Each serves a group of the queries' heads.
    head_size: int
    rope_base: float
    epsilon: float
    vocabulary_size: int
    tied: bool  # Whether the embedding is the output layer too.

    @classmethod
    def of(cls, backbone: Backbone) -> Self:
        config = backbone.json("config.json")
        if (kind := config.get("model_type")) != "llama":
            raise InputError(f"its architecture is {kind}, and only llama is built. {_REMEDY}")
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        unusual = [key for key, plain in _PLAIN.items() if config.get(key, plain) != plain]
        unusual += ["rope_scaling"] * (
            rope.get("rope_type", rope.get("type")) not in (None, "default")
        )
        unusual += ["quantization_config"] * ("quantization_config" in config)
        if unusual:
            raise InputError(f"it is a Llama with {unusual[0]}, which is not built. {_REMEDY}")
        try:
            size, heads = config["hidden_size"], config["num_attention_heads"]
            return cls(
                config["num_hidden_layers"],
                size,
                config["intermediate_size"],
                heads,
                config.get("num_key_value_heads") or heads,
                config.get("head_dim") or size // heads,
                rope.get("rope_theta") or config.get("rope_theta", 10_000),
                config.get("rms_norm_eps", 1e-6),
                config["vocab_size"],
                config.get("tie_word_embeddings", False),
            )
        except KeyError as key:
            raise InputError(f"its config.json lacks {key}. {_REMEDY}") from None

    @property
    def projections(self) -> dict[str, tuple[int, dict[str, int]]]:
        """A block's four products: the inputs of each, and the stored matrices that it joins."""
        queries, keys = self.heads * self.head_size, self.shared_heads * self.head_size
        attention = {
            "self_attn.q_proj": queries,
            "self_attn.k_proj": keys,
            "self_attn.v_proj": keys,
        }
        feed_forward = {"mlp.gate_proj": self.inner_size, "mlp.up_proj": self.inner_size}
        return {
            "attention_in": (self.size, attention),
            "attention_out": (queries, {"self_attn.o_proj": self.size}),
            "feed_forward_in": (self.size, feed_forward),
            "feed_forward_out": (self.inner_size, {"mlp.down_proj": self.size}),
        }

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of every stored weight, by its name in Transformers."""
        table = self.vocabulary_size, self.size
        shapes = {"model.embed_tokens.weight": table, "model.norm.weight": (self.size,)}
        shapes |= {} if self.tied else {"lm_head.weight": table}
        for layer in range(self.layers):
            for norm in ("input_layernorm", "post_attention_layernorm"):
                shapes[stored_name(layer, norm)] = (self.size,)
            for inputs, parts in self.projections.values():
                shapes |= {stored_name(layer, part): (rows, inputs) for part, rows in parts.items()}
        return shapes


def stored_name(layer: int, part: str) -> str:
    return f"model.layers.{layer}.{part}.weight"

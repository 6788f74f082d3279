"""Every setting, with its type, default and range. docs/config.md explains each."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from official.modeling import hyperparams

from trainer.data.readers import ReadOptions, TripleOptions

# Far above any width that the models gain from. It turns a slip of the keyboard into a message.
_WIDEST = 4096


def within(default: Any, low: float = 0, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass
class DataConfig(ReadOptions, hyperparams.Config):
    path: str = ""
    vectors: str = ""
    vectors_encoding: str = "utf-8"
    vector_size: int = within(64, 2, _WIDEST)
    reply_as: str = "auto"
    history_turns: int = within(12, 0, 49)
    max_post_words: int = within(64, 1, 1000)
    max_reply_words: int = within(80, 1, 500)
    public_details: tuple[str, ...] = ()
    tokenizer: Literal["lossless", "format_1"] = "lossless"
    min_count: int = within(3, 1)
    bank_min_count: int = within(0)
    max_vocabulary: int = within(50_000, 1, 1_000_000)
    linked_only: bool = False
    held_out_share: float = within(0.05, 0, 0.3)
    held_out_pairs: int = within(5000, 1)
    measured_pairs: int = within(0)
    drop_seen_replies: bool = True


@dataclass
class ModelConfig(hyperparams.Config):
    embedding_size: int = within(192, 2, _WIDEST)
    encoder_size: int = within(96, 1, _WIDEST)
    decoder_size: int = within(256, 1, _WIDEST)
    cutoffs: tuple[int, ...] = within((1024, 4096), 4)
    dropout: float = within(0.2, 0, 0.9)
    sinh_encoder: bool = False
    copy: bool = True


@dataclass
class PretrainedConfig(hyperparams.Config):
    model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    rank: int = within(32, 1, _WIDEST)
    tuned_share: float = within(0.7, 0, 1)
    tokens: int = within(340_000)
    context_tokens: int = within(512, 16, 8192)
    triples: int = within(6, 1, 32)
    guesses: int = within(7, 0, 32)


@dataclass
class RankerConfig(hyperparams.Config):
    model: str = "auto"
    tokens: int = within(1_000_000)


@dataclass
class AnswersConfig(ReadOptions, hyperparams.Config):
    path: str = ""


@dataclass
class PlannerConfig(hyperparams.Config):
    topic: bool = False
    first_word: bool = False
    topics: int = within(0, 0, 1000)
    topic_candidates: tuple[int, ...] = within((32, 48, 64), 2, 1000)
    cosine: bool = True
    hidden_size: int = within(256, 1, _WIDEST)
    latent_size: int = within(8, 1, _WIDEST)
    kl_floor: float = within(2.0)
    kl_ramp: float = within(0.3, 0, 1)


@dataclass
class KnowledgeConfig(TripleOptions, hyperparams.Config):
    reader: Literal["none", "memory", "copy", "graph"] = "none"
    path: str = ""
    triples_per_word: int = within(16, 1, 1000)
    reduce_phrases: bool = True
    self_loops: bool = True
    word_embeddings: bool = True
    feed_context: bool = False
    size: int = within(32, 2, _WIDEST)
    transe_size: int = within(64, 2, _WIDEST)
    transe_epochs: int = within(30, 1)
    gate_loss: float = within(0.0)


@dataclass
class TrainConfig(hyperparams.Config):
    epochs: int = within(0)
    batch_tokens: int = within(1800, 1)
    optimizer: Literal["muon", "adamw"] = "muon"
    learning_rate: float = within(0.01)
    weight_decay: float = within(0.12)
    warmup: float = within(0.03, 0, 1)
    clip_norm: float = within(1.0, 1e-6)
    word_dropout: float = within(0.1, 0, 0.9)
    blank_posts: float = within(0.0, 0, 0.9)
    keep: Literal["best", "last"] = "best"
    patience: int = within(3)
    validations: int = within(20, 1)
    checkpoint_steps: int = within(500, 1)
    precision: Literal["auto", "float32", "mixed_bfloat16"] = "auto"


@dataclass
class AdversarialConfig(hyperparams.Config):
    method: Literal["none", "feature_matching", "policy_gradient"] = "none"
    paper_recipe: bool = False
    batch_size: int = within(64, 2)
    max_words: int = within(20, 2, 500)
    filters: int = within(64, 1, _WIDEST)
    discriminator_steps: int = within(600, 1)
    discriminator_rate: float = within(2e-3)
    rounds: int = within(150, 1)
    update_ratio: int = within(1, 1, 1000)
    learning_rate: float = within(3e-4)
    noise: float = within(0.1)
    temperature: float = within(0.7, 0.01)
    feature_loss: float = within(1.0, 1e-6)
    adversarial_loss: float = within(1.0)
    likelihood_loss: float = within(3.0, 1e-6)
    validations: int = within(3, 1)
    perplexity_ceiling: float = within(1.2, 1)


@dataclass
class DecodeConfig(hyperparams.Config):
    temperature: float = within(0.0)
    top_p: float = within(1.0, 1e-6, 1)
    beam_size: int = within(1, 1, 1000)
    min_words: int = within(1, 1)
    max_words: int = within(80, 1, 500)
    no_repeat: int = within(3, 0, 10)
    repetition_penalty: float = within(0.0, 0, 20)
    length_bonus: float = within(0.0)
    anti_lm_weight: float = within(0.0, 0, 1)
    anti_lm_words: int = within(2, 1)
    topic_contrast: float = within(0.0, 0, 1)
    latent_scale: float = within(0.5)
    drafts: int = within(1, 1, 64)
    relevance: float = within(0.0, 0, 1)
    min_confidence: float = within(0.0, 0, 1)
    fallback: str = ""
    blocked_words: tuple[str, ...] = ()
    precision: Literal["float32", "int8"] = "float32"


@dataclass
class Config(hyperparams.Config):
    name: str = "rejoinder"
    family: Literal["seq2seq", "pretrained", "ranker"] = "seq2seq"
    seed: int = within(1, 0, 2**31 - 1)
    init_from: str = ""
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    pretrained: PretrainedConfig = field(default_factory=PretrainedConfig)
    ranker: RankerConfig = field(default_factory=RankerConfig)
    answers: AnswersConfig = field(default_factory=AnswersConfig)
    planner: PlannerConfig = field(default_factory=PlannerConfig)
    knowledge: KnowledgeConfig = field(default_factory=KnowledgeConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    adversarial: AdversarialConfig = field(default_factory=AdversarialConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)

    @property
    def trains_with_knowledge(self) -> bool:
        return self.knowledge.reader != "none" or self.data.linked_only

"""Replies to validation posts during training: their diversity, and a few to read."""

import tensorflow as tf

from trainer.config import DecodeConfig
from trainer.data.prepared import Prepared
from trainer.decoding.replier import Replier, post_keys
from trainer.evaluation.attention_plots import AttentionPlots
from trainer.evaluation.validation_posts import ValidationPosts
from trainer.model.generator import Generator
from trainer.training.stage import Validation
from trainer.training.steps import ID_ROWS
from trainer.training.summaries import markdown_table

_POSTS = 2000
_SHOWN = 12


class Preview:
    """Decodes with no sampling, beam or reranking, so that it shows the weights alone."""

    def __init__(self, model: Generator, data: Prepared, config: DecodeConfig) -> None:
        self.posts, self.valid = ValidationPosts(data), data.dialogues.valid
        self.rows = self.posts.sample(_POSTS)
        plain = config.replace(
            temperature=0.0, beam_size=1, drafts=1, anti_lm_weight=0.0, tune_anti_lm=False
        )
        replier = Replier(model, plain)
        self.reply = tf.function(
            lambda posts: replier.reply(posts, post_keys(posts)).words,
            input_signature=[ID_ROWS],
            autograph=False,
        )
        self.plots = AttentionPlots(model, data) if model.gate is not None else None

    def __call__(self) -> Validation:
        replies = self.posts.replies(self.reply, self.rows)
        shown = sorted(replies)[:: max(1, len(replies) // _SHOWN)][:_SHOWN]
        lines = [
            (self.valid.posts[row], " ".join(replies[row]), self.valid.replies[row])
            for row in shown
        ]
        table = markdown_table(["post", "reply", "reference"], lines)
        return Validation(
            self.posts.diversity(replies), {"replies": table}, self.plots() if self.plots else {}
        )

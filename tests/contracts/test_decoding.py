"""Every decoding setting of every generator, through the loaded export.

A graph is optimised when it is loaded, and that can change what it computes. So the yardstick is
the live model, run op by op.
"""

import re
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from serving.saved_model import SavedModel
from tests import corpora
from tests.generators import config_of, data_of, distinct, exhaustive_but, generator_of
from trainer.config.schema import DecodeConfig
from trainer.decoding.keys import post_keys
from trainer.export.saved_model import export
from trainer.models.seq2seq.text_to_text import Seq2SeqText

SETTINGS = {
    "serving_default": {"beam_size": 4, "length_bonus": 1.5, "no_repeat": 2},
    "sampled": {"temperature": 0.9, "top_p": 0.8, "min_words": 3, "latent_scale": 1.0},
    "mmi": {"anti_lm_weight": 0.5, "anti_lm_words": 3, "beam_size": 2},
    "drafts": {"drafts": 3, "relevance": 0.5},
    "beam_drafts": {"drafts": 2, "beam_size": 3, "topic_contrast": 1.0, "no_repeat": 0},
}
BLOCKED = [*corpora.THINGS.values(), "zorble", "wombat", "it", "you", "the", "I think"]
for name in ("serving_default", "sampled", "mmi", "beam_drafts"):
    SETTINGS[name]["blocked_words"] = BLOCKED
SETTINGS["drafts"] |= {"min_confidence": 0.5, "fallback": "Sorry."}
PLAIN = DecodeConfig(max_words=5, min_words=2)
POSTS = [post for post, _ in corpora.pairs()[::12]] + ["", "I saw a zorble, a wombat.", "你好"]
POSTS += [
    "\x1e".join(chat[:turns]) for chat, turns in zip(corpora.animal_chats(), (3, 5), strict=False)
]


def test_no_setting_is_left_out():
    tried = {key for settings in SETTINGS.values() for key in settings}
    tried |= {"max_words"}
    tried |= {"precision", "repetition_penalty"}  # In tests/models/pretrained, whose they are.
    assert tried == {field.name for field in fields(DecodeConfig)}


@pytest.mark.parametrize(
    "name", exhaustive_but(distinct("model", "planner", "knowledge"), "seq2seq", "combined")
)
def test_a_post_gets_the_live_models_reply_alone_and_in_a_batch(name, animals, tmp_path):
    config = config_of(name)
    data = data_of(config, animals)
    model, modules = generator_of(config, data, 0.25), {}
    model.embedding.freeze()
    for key, settings in SETTINGS.items():
        config = config.replace(decode=PLAIN.replace(**settings).as_dict())
        modules[key] = Seq2SeqText(model, data, config)
        modules[key].calibrate(np.array([[-99, -99, -1], [-3.5, -99, -1]]))
    together = SimpleNamespace(
        signatures={key: module.signatures["serving_default"] for key, module in modules.items()},
        resources=[module.resources for module in modules.values()],
    )
    loaded = SavedModel(export(together, str(tmp_path), 1, {}))
    for key, module in modules.items():
        posts = module.encode(tf.constant(POSTS))
        live = module.replier_for(posts).reply(module.read(posts), post_keys(posts.ids))
        wanted = list(module.decode(live.ids, posts).numpy())
        batch = loaded.run(key, {"post": [post.encode() for post in POSTS]})
        alone = [loaded.run(key, {"post": [post.encode()]}) for post in POSTS]
        assert len(set(wanted)) > 2, key
        found = re.search(rf"(?i)\b({'|'.join(BLOCKED)})\b", b"\n".join(wanted).decode())
        assert bool(found) == (key == "drafts"), key
        assert 0 < sum(batch["declined"]) < len(POSTS) if found else not any(batch["declined"])
        wanted = [b"Sorry." if no else of for no, of in zip(batch["declined"], wanted, strict=True)]
        assert batch["reply"] == [row["reply"][0] for row in alone] == wanted, key
        for log_probs in (batch["log_prob"], [row["log_prob"][0] for row in alone]):
            np.testing.assert_allclose(log_probs, live.log_probs, atol=2e-3, err_msg=key)

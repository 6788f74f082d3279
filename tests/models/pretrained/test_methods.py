"""The papers' methods on the language model. The yardstick reads a whole text with no cache."""

import numpy as np
import pytest
import tensorflow as tf

from tests.corpora import THINGS
from tests.generators import config_of, data_of
from tests.training.cases import assert_loss
from trainer.data.batches import Batch, filled
from trainer.data.sentences import END, PAD
from trainer.decoding.mmi import AntiLanguageModel
from trainer.decoding.processors import Constraints
from trainer.decoding.samplers import TopK
from trainer.decoding.search import search
from trainer.errors import InputError
from trainer.models.methods.feature_matching import FeatureMatching
from trainer.models.pretrained import fine_tuning
from trainer.models.pretrained.adversarial_task import PretrainedTask, PromptedReplies
from trainer.models.pretrained.batches import SequenceBatches
from trainer.models.pretrained.family import Pretrained
from trainer.models.pretrained.language_model import LanguageModel
from trainer.models.pretrained.read_prompts import ReadPrompts
from trainer.models.pretrained.sequences import Span, TokenSequence
from trainer.models.pretrained.subwords import SHIFT
from trainer.training.rng import Rng

POSTS = ["What does the cat eat?", "Is your dog hungry?\x1eYes.\x1eHello"]


@pytest.fixture(scope="module")
def model(animals):
    config = config_of("pretrained+combined", "decode.max_words=5")
    model, random = Pretrained(config, data_of(config, animals), True), np.random.default_rng(0)
    for weight in model.weights.values():
        weight.assign_add(random.normal(0, 0.1, weight.shape).astype(np.float32))
    return model


@pytest.fixture(scope="module")
def read(model):
    language_model = LanguageModel(model.network, model.prompts)
    return ReadPrompts.of(language_model, model.prompts(tf.constant(POSTS)))


def plainly(model, prompt, reply, prefix=0.0, first_features=0.0):
    """The log-probability of each token of the reply."""
    prompt, reply = (np.trim_zeros(np.array(ids)) for ids in (prompt, reply))
    ids = np.r_[prompt, np.where(reply == END, model.prompts.template.end, reply)] - SHIFT
    added, offsets = np.zeros((2, len(ids), model.architecture.size), np.float32)
    added[len(prompt) - 1], offsets[len(prompt) - 1] = prefix, first_features
    states, _ = model.network(ids[None].astype(np.int32), ids[None] >= 0, None, added[None])
    log_probs = tf.nn.log_softmax(model.network.logits(states[0], offsets)).numpy()
    return log_probs[range(len(prompt) - 1, len(ids) - 1), ids[len(prompt) :]]


def found_by(step):
    return search(step, TopK(2), Constraints(4, 0), tf.constant([5, 5]))


def test_a_planned_search_has_the_plans_scores_and_reports_the_plain_ones(model, read):
    topics = tf.constant([0, 2])
    plan = model.planner(read.summary, topics, tf.ones([2, 1, model.planner.latent_size]))
    found = found_by(read.planned(plan).step())
    reported = read.planned(plan).log_probs(topics, found.tokens)
    for row, pair in enumerate(zip(read.first.said, found.tokens, strict=True)):
        planned = plainly(model, *pair, plan.to_inputs[row], plan.first_features[row, 0]).sum()
        assert float(found.scores[row]) == pytest.approx(planned, abs=1e-3)
        assert float(reported[row]) == pytest.approx(plainly(model, *pair).sum(), abs=1e-3)
        assert abs(planned - reported[row]) > 0.1


def test_training_plans_a_reply_as_replying_does(model, monkeypatch):
    monkeypatch.setattr(fine_tuning, "PLANNED_SHARE", 1.0)
    whole = next(of for of in model.sequences if of.replies[0].is_served)
    (start, stop, topic, _), planner = whole.replies[0], model.planner
    sequence = TokenSequence(whole.ids[:stop], whole.learnt[:stop], 0, whole.replies[:1])
    batch = Batch(*map(tf.constant, SequenceBatches([sequence], 999, 0).at(0)))
    losses = fine_tuning.planned_losses(model.network, planner, batch, Rng(0, 0), 50.0, 0.5)

    prompt, reply = sequence.ids[:start], sequence.ids[start:stop]
    read = ReadPrompts.of(LanguageModel(model.network, model.prompts), tf.constant([prompt]))
    rng = Rng(0, 0)
    rng.uniform([1])
    normal = rng.normal([*batch.posts.shape, 1, planner.latent_size])[:, start - 1]
    first = model.network.embed(reply[:1] - SHIFT)
    plan, posterior = planner.own_plan(read.summary, tf.constant([topic]), first, lambda: normal)
    words = -plainly(model, prompt, reply, plan.to_inputs[0], plan.first_features[0, 0]).sum()
    of_topic = -planner.topic_log_probs(read.summary)[0, topic]
    assert_loss(losses["elbo_topic"], of_topic)
    assert_loss(losses["elbo_kl"], np.sum(posterior.kl()))
    wanted = [words + of_topic + 0.5 * 50, len(reply), 1]
    np.testing.assert_allclose(losses["objective"], wanted, rtol=1e-4)


def test_mmi_takes_off_the_score_of_the_first_tokens_with_no_conversation(model, read):
    steps, blank = (read.step(), read.blank().step()), model.prompts.template.openings[1]
    found = found_by(AntiLanguageModel(*steps, 0.5, 2, read.vocabulary_size))
    for prompt, reply, score in zip(read.first.said, *found, strict=True):
        wanted = plainly(model, prompt, reply).sum() - 0.5 * plainly(model, blank, reply)[:2].sum()
        assert float(score) == pytest.approx(wanted, abs=1e-3)


def test_the_last_turns_facts_are_in_the_prompt_in_training_as_in_serving(model, read):
    asked, greeted = (of.decode() for of in model.prompts.subwords.decode(read.first.said).numpy())
    assert "eat?\ncat, Eats, milk\n" in asked and "Eats" not in greeted
    asked = model.prompts(tf.constant([f"What does the {animal} eat?" for animal in THINGS]))
    served = {tuple(np.trim_zeros(ids)) for ids in asked.numpy()}
    trained = {tuple(of.ids[: of.replies[0].start]) for of in model.sequences}
    assert 0.2 < len(served & trained) / len(served) < 0.9  # The others are trained without facts.
    replies = tf.constant(["Milk, I think.", "Milk and meat."])
    assert list(model.prompts.facts.used(tf.constant(POSTS), replies)) == [b"cat, Eats, milk", b""]
    assert list(model.prompts.facts.used(tf.constant(POSTS[:1]), tf.constant(["Hay"]))) == [b""]


def test_a_reply_with_a_private_token_is_never_the_discriminators_real_one():
    spans = [Span(2, 4, 1, True), Span(5, 7, 2, True), Span(8, 10, 3, False)]
    sequence = TokenSequence(np.arange(10, 20), np.arange(10) != 5, 0, spans)
    pairs = PromptedReplies([sequence])
    assert list(pairs.topics) == [1]
    assert [part.tolist() for part in pairs.batch(np.array([0]))] == [[[10, 11]], [[12, END]], [1]]
    with pytest.raises(InputError, match="none is left for adversarial training"):
        PromptedReplies([sequence._replace(replies=spans[1:])])


def test_the_adversarial_terms_reach_every_adapter_and_the_likelihood_is_the_plans(model, read):
    task = PretrainedTask(read.model, model.planner, model.adapters.weights, model.config)
    batch = filled(PromptedReplies(model.sequences).batch(np.array([0, 9, 30])), 4)
    batch = Batch(*map(tf.constant, batch))
    with tf.GradientTape(persistent=True) as tape:
        losses = FeatureMatching(task).generator_losses(batch, Rng(0, 0), 0)
    for term in ("feature_distance", "generator_loss"):
        gradients = tape.gradient(losses[term].total, task.hidden_weights)
        assert all(0 < tf.norm(gradient) < np.inf for gradient in gradients.values())
    plan = task.context(batch, Rng(0, 0)).plan
    rows = zip(batch.posts, batch.replies, plan.to_inputs, plan.first_features[:, 0], strict=True)
    surprise = np.concatenate([-plainly(model, *row) for row in rows if row[1][0] != PAD])
    assert_loss(losses["likelihood_loss"], surprise, model.config.adversarial.likelihood_loss)

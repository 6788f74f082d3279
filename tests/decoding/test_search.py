from itertools import product

import numpy as np
import pytest
import tensorflow as tf

from tests.generators import config_of, data_of, distinct, generator_of, planned
from trainer.config.schema import DecodeConfig
from trainer.data.sentences import END, UNKNOWN
from trainer.decoding.keys import post_keys, uniform_by_key
from trainer.decoding.mmi import AntiLanguageModel
from trainer.decoding.processors import Constraints
from trainer.decoding.samplers import RandomSampler, TopK
from trainer.decoding.search import search
from trainer.decoding.step import NextToken, Step
from trainer.export.signatures import Controls
from trainer.models.methods.replier import Replier
from trainer.models.seq2seq.encoded_posts import Seq2SeqPosts
from trainer.models.seq2seq.scoring import log_likelihood, reply_log_prob
from trainer.models.seq2seq.step import GeneratorStep
from trainer.models.seq2seq.tokens import examples

FREE = Constraints(min_words=1, no_repeat=0)


def built(name, animals, changes=""):
    config = config_of(name, changes)
    data = data_of(config, animals)
    return generator_of(config, data, 0.12), examples(data, "train", config).batch(
        np.array([0, 30])
    ).posts


@pytest.mark.parametrize("name", distinct("model", "planner", "knowledge"))
def test_beam_search_equals_brute_force_on_a_tiny_vocabulary(name, animals):
    model, posts = built(
        name,
        animals,
        "data.max_vocabulary=1,model.cutoffs=[4,6],knowledge.self_loops=false,model.copy=false",
    )
    context, bonus = planned(model, posts), 1.5
    step = GeneratorStep(model, context)
    found = tf.function(
        lambda limits: search(step, TopK(150), FREE, limits, bonus),
        input_signature=[tf.TensorSpec([None], tf.int32)],
        autograph=False,
    )([3, 3])
    for row in range(2):
        offered = context.graphs.neighbours[row].numpy() if model.gate is not None else []
        words = sorted({*range(UNKNOWN + 1, model.embedding.vocabulary_size), *offered} - {0})
        every = [
            [*said, END] + [0] * (3 - n) for n in (1, 2, 3) for said in product(words, repeat=n)
        ]
        scores = reply_log_prob(model, context.take([row] * len(every)), tf.constant(every)).numpy()
        best = np.argmax(scores + bonus * np.count_nonzero(every, axis=1))
        assert np.trim_zeros(step.ids(found.tokens)[row].numpy()).tolist() == np.trim_zeros(
            every[best]
        )
        assert float(found.scores[row]) == pytest.approx(scores[best], abs=1e-3)


def test_anti_language_model_counts_for_the_first_words_only(animals):
    model, posts = built("mmi", animals, "model.copy=false")
    steps = [GeneratorStep(model, planned(model, rows)) for rows in (posts, [[END], [END]])]
    size, rows = model.embedding.vocabulary_size, tf.range(2)
    contrast, nothing = AntiLanguageModel(*steps, 0.5, 1, size), [[0], [0]]
    for position, weight in [(0, 0.5), (1, 0.0)]:
        own, blank, both = (
            step.predict(step.start(), rows, tf.constant(position)) for step in (*steps, contrast)
        )
        wanted = (own.log_probs() - weight * blank.log_probs()).numpy()
        np.testing.assert_allclose(both.log_probs(), wanted, atol=1e-5)
        np.testing.assert_allclose(both.end_log_prob()[:, 0], wanted[:, END], atol=1e-5)
        best = both.top_k(1, tf.constant(nothing)).scores[:, 0]
        np.testing.assert_allclose(best, wanted[:, 1:].max(1), atol=1e-5)


def test_the_language_model_follows_the_reply_for_as_long_as_it_counts(animals):
    model, posts = built("mmi", animals, "model.copy=false")
    contexts, size = (
        [planned(model, of) for of in (posts, [[END]] * 2)],
        model.embedding.vocabulary_size,
    )
    steps = (GeneratorStep(model, context) for context in contexts)
    contrast = AntiLanguageModel(*steps, 0.5, 3, size)
    found = search(contrast, TopK(2), Constraints(5, 0), tf.constant([5, 5]))
    own, blank = (model.predict(of, found.tokens).log_prob(found.tokens).numpy() for of in contexts)
    np.testing.assert_allclose(found.scores, own.sum(1) - 0.5 * blank[:, :3].sum(1), atol=1e-3)


def test_a_planner_reports_its_own_probability_of_the_topic_and_the_reply(animals):
    """Over all topics, these add up to what `score` gives."""
    model, posts = built("conditional", animals)
    count, post = model.planner.topics, tf.constant(posts[:1])
    posts, ones = tf.tile(post, [count, 1]), tf.ones([count], tf.int32)
    controls = Controls(tf.zeros([count]), ones, ones, tf.range(count), 7 * ones[:, None])
    replier = Replier(DecodeConfig(), model.planner)
    replies = replier.steer(Seq2SeqPosts.of(model, posts), post_keys(posts), controls)
    assert replies.ids.numpy().tolist() == [[7, END]] * count
    total = log_likelihood(model, post, replies.ids[:1])
    assert float(tf.reduce_logsumexp(replies.log_probs)) == pytest.approx(float(total[0]), abs=1e-4)


@pytest.mark.parametrize("relevance", [0.0, 1.0])
def test_the_draft_with_the_best_score_is_given(animals, relevance):
    model, posts = built("seq2seq", animals)
    post, keys = Seq2SeqPosts.of(model, tf.constant(posts[:1])), post_keys(posts[:1])
    replier = Replier(DecodeConfig(drafts=6, max_words=3, relevance=relevance), None)
    words = replier.alternatives(post, keys, 6).ids[0]
    own, blank = (
        reply_log_prob(model, planned(model, [row] * 6), words) for row in (posts[0], [END])
    )
    scores = (own - relevance * blank) / np.count_nonzero(words, 1)
    assert len(set(words[:, 0].numpy())) == 6
    np.testing.assert_equal(
        replier.reply(post, keys).ids[0].numpy(), words[np.argmax(scores)].numpy()
    )


@pytest.mark.parametrize("bonus", [0.0, 9.0])
def test_the_drafts_of_a_beam_are_ranked_by_their_sum_and_the_length_bonus(animals, bonus):
    model, posts = built("seq2seq", animals)
    post, keys = Seq2SeqPosts.of(model, tf.constant(posts[:1])), post_keys(posts[:1])
    config = DecodeConfig(drafts=6, beam_size=2, max_words=3, length_bonus=bonus)
    replier = Replier(config, None)
    drafts = replier._drafts(post, keys, 6, lambda _: TopK(2))[1]
    scores = drafts.log_probs + bonus * np.count_nonzero(drafts.ids, 1)
    best = drafts.ids[np.argmax(scores)].numpy()
    np.testing.assert_equal(replier.reply(post, keys).ids[0].numpy(), best)


def constant_step(probabilities, rows):
    """A model that gives the same distribution at every position."""
    log_probs = tf.math.log(tf.constant(probabilities) + 1e-20)

    class Same(NextToken):
        def __init__(self, state):
            self.state = state

        def log_probs(self):
            return self.state + log_probs

    class Constant(Step):
        def start(self):
            return tf.zeros([rows, 1])

        def predict(self, state, origins, position):
            return Same(state)

        def advance(self, state, origins, tokens):
            return state

    return Constant()


@pytest.mark.parametrize(
    ("temperature", "top_p", "wanted"),
    [
        (1.0, 1.0, [0.6, 0.3, 0.1]),
        (0.5, 1.0, [36 / 46, 9 / 46, 1 / 46]),
        (1.0, 0.8, [2 / 3, 1 / 3, 0]),
    ],
)
def test_samples_follow_the_tempered_nucleus(temperature, top_p, wanted):
    rows = 4000
    sampler = RandomSampler(
        tf.fill([rows], temperature), uniform_by_key(tf.range(rows, dtype=tf.int64), 2, 0), top_p
    )
    found = search(
        constant_step([0, 0.25, 0.25, 0.3, 0.15, 0.05], rows),
        sampler,
        FREE,
        tf.ones([rows], tf.int32),
    )
    np.testing.assert_allclose(
        np.bincount(found.tokens[:, 0], minlength=6) / rows, [0, 0, 0, *wanted], atol=0.025
    )


@pytest.mark.parametrize(
    ("no_repeat", "wanted"),
    [(0, [3] * 8), (1, [3, 4]), (2, [3, 3, 4, 3]), (3, [3, 3, 4, 3, 3])],
)
def test_a_model_that_loops_is_stopped(no_repeat, wanted):
    step = constant_step([0, 0.05, 0.5, 0.3, 0.15], 1)
    found = search(step, TopK(), Constraints(1, no_repeat), tf.constant([8]))
    assert found.tokens[0].numpy().tolist() == [*wanted, END]


def test_a_reply_is_never_empty_and_ends_when_all_else_is_blocked():
    step = constant_step([0, 0.9, 0.09, 0.01], 1)
    for sampler in (TopK(), TopK(3)):
        found = search(step, sampler, Constraints(5, 1), tf.constant([9]))
        assert found.tokens.numpy().tolist() == [[3, END]]

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.models import config_of, data_of, distinct, generator_of, planned, whole
from trainer.config import DecodeConfig
from trainer.data.sentences import END, UNKNOWN
from trainer.decoding.choosers import Best, Sample
from trainer.decoding.entity_bonus import EntityBonus
from trainer.decoding.replier import Replier, post_keys
from trainer.decoding.rules import Rules
from trainer.decoding.search import search
from trainer.decoding.steps import AntiLanguageModel, ModelStep
from trainer.model.bands import Band, Scores, Span
from trainer.model.likelihood import reply_log_prob
from trainer.model.noise import uniform_by_key

FREE = Rules(min_words=1, no_repeat=0)


def built(name, animals, changes=""):
    config = config_of(name, changes)
    data = data_of(config, animals)
    return generator_of(config, data, 0.12), data.examples("train").batch(np.array([0, 30])).posts


@pytest.mark.parametrize("name", distinct("model", "planner", "knowledge"))
def test_beam_search_equals_brute_force_on_a_tiny_vocabulary(name, animals):
    model, posts = built(
        name, animals, "data.max_vocabulary=4,model.cutoffs=[4,6],knowledge.self_loops=false"
    )
    context, bonus = planned(model, posts), 1.5
    found = search(ModelStep(model, context), Best(90), FREE, tf.constant([3, 3]), bonus)
    for row in range(2):
        offered = context.graphs.neighbours[row].numpy() if model.gate is not None else []
        words = sorted({*range(UNKNOWN + 1, 7), *offered} - {0})
        every = [
            [*said, END] + [0] * (3 - n) for n in (1, 2, 3) for said in product(words, repeat=n)
        ]
        scores = reply_log_prob(model, context.take([row] * len(every)), tf.constant(every)).numpy()
        best = np.argmax(scores + bonus * np.count_nonzero(every, axis=1))
        assert np.trim_zeros(found.words[row].numpy()).tolist() == np.trim_zeros(every[best])
        assert float(found.scores[row]) == pytest.approx(scores[best], abs=1e-3)


@pytest.mark.parametrize("name", ["seq2seq", "ccm"])
def test_skipping_bands_changes_no_greedy_reply(name, animals):
    model, posts = built(name, animals)
    context, limits, spoken = planned(model, posts), tf.constant([12, 12]), set()
    for _ in range(3):
        step = ModelStep(model, context)
        skipping = search(step, Best(), Rules(12, 2), limits).words.numpy()
        unskipped = search(step, Sample(tf.zeros([2]), tf.fill([2, 13], 0.5)), Rules(12, 2), limits)
        np.testing.assert_equal(skipping, unskipped.words.numpy())
        spoken |= set(skipping[:, :-1].ravel())
        model.embedding.band_bias.assign_add([1.0, 1.0])  # Rare words win more often each time.
    assert min(spoken) < 16 <= max(spoken)


def test_anti_language_model_counts_for_the_first_words_only(animals):
    model, posts = built("mmi", animals)
    steps = [ModelStep(model, planned(model, rows)) for rows in (posts, [[END], [END]])]
    contrast, rows = AntiLanguageModel(*steps, tf.constant(0.5), tf.constant(1)), tf.range(2)
    for position, weight in [(0, 0.5), (1, 0.0)]:
        own, blank, both = (
            whole(step.read(step.start(), rows, tf.constant(position)))[1]
            for step in (*steps, contrast)
        )
        np.testing.assert_allclose(both, own - weight * blank, atol=1e-5)


def test_an_entity_bonus_says_each_neighbour_once_and_reports_true_probabilities(animals):
    model, posts = built("ccm", animals)
    model.gate.bias.assign([-9.0])
    context, said = planned(model, posts), []
    for bonus in (0.0, 10.0):
        replies = Replier(model, DecodeConfig(entity_bonus=bonus, max_words=6)).reply(
            tf.constant(posts), post_keys(posts)
        )
        np.testing.assert_allclose(
            replies.log_probs, reply_log_prob(model, context, replies.words), atol=1e-3
        )
        said.append(replies.words[0].numpy().tolist())
    offered = set(context.graphs.neighbours[0].numpy()) - set(posts[0]) - {0}
    assert offered - set(said[0])
    assert [said[1].count(word) for word in offered] == [1] * len(offered)


def test_an_entity_bonus_stays_under_the_ceilings_and_spares_self_loops(animals):
    model, posts = built("ccm", animals)
    context, rows = planned(model, posts), tf.range(2)
    plain = ModelStep(model, context)
    steps = plain, EntityBonus(plain, context.graphs, 2.0)
    before, after = (step.read(step.start(), rows, tf.constant(0)) for step in steps)
    (ids, old), (_, new) = whole(before), whole(after)
    offered = set(context.graphs.neighbours[0].numpy()) - set(posts[0]) - {0}
    assert set(ids[new[0] > old[0]]) == offered
    assert (new - old).max() == pytest.approx(2.0, abs=1e-4)
    for band in after.bands():
        assert (band.scores(None).values.numpy() <= band.ceiling.numpy() + 1e-5).all()


@pytest.mark.parametrize(("relevance", "echo_penalty"), [(0.0, 0.0), (1.0, 0.0), (0.5, 9.0)])
def test_the_draft_with_the_most_merit_is_given(animals, relevance, echo_penalty):
    model, posts = built("seq2seq", animals)
    post, config = tf.constant(posts[:1]), DecodeConfig(drafts=6, max_words=3)
    config.override({"relevance": relevance, "echo_penalty": echo_penalty})
    replier = Replier(model, config)
    words = replier._drafts(post, post_keys(post), 6)[0].words[0]
    own, blank = (
        reply_log_prob(model, planned(model, [row] * 6), words) for row in (posts[0], [END])
    )
    echoed = [np.isin(row[row > END], posts[0]).mean() for row in words.numpy()]
    merits = (own - relevance * blank) / np.count_nonzero(words, 1) - echo_penalty * np.array(
        echoed
    )
    assert len(set(words[:, 0].numpy())) == 6
    np.testing.assert_equal(
        replier.reply(post, post_keys(post)).words[0].numpy(), words[np.argmax(merits)].numpy()
    )


def constant_step(probabilities, rows):
    """A model that gives the same distribution at every position."""
    log_probs = tf.math.log(tf.constant(probabilities) + 1e-20)

    def read(state, origins, position):
        scores = Scores(Span(0, len(probabilities)), state + log_probs)
        return SimpleNamespace(
            bands=lambda: [Band(0.0, lambda _: scores)],
            log_prob=lambda ids: tf.gather(log_probs, ids),
        )

    return SimpleNamespace(
        start=lambda: tf.zeros([rows, 1]), read=read, advance=lambda state, *_: state
    )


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
    chooser = Sample(
        tf.fill([rows], temperature), uniform_by_key(tf.range(rows, dtype=tf.int64), 2, 0), top_p
    )
    found = search(
        constant_step([0, 0.25, 0.25, 0.3, 0.15, 0.05], rows),
        chooser,
        FREE,
        tf.ones([rows], tf.int32),
    )
    np.testing.assert_allclose(
        np.bincount(found.words[:, 0], minlength=6) / rows, [0, 0, 0, *wanted], atol=0.025
    )


@pytest.mark.parametrize(
    ("no_repeat", "wanted"),
    [(0, [3] * 8), (1, [3, 4]), (2, [3, 3, 4, 3]), (3, [3, 3, 4, 3, 3])],
)
def test_a_model_that_loops_is_stopped(no_repeat, wanted):
    step = constant_step([0, 0.05, 0.5, 0.3, 0.15], 1)
    found = search(step, Best(), Rules(1, no_repeat), tf.constant([8]))
    assert found.words[0].numpy().tolist() == [*wanted, END]


def test_a_reply_is_never_empty_and_ends_when_all_else_is_blocked():
    step = constant_step([0, 0.9, 0.09, 0.01], 1)
    for chooser in (Best(), Best(3)):
        assert search(step, chooser, Rules(5, 1), tf.constant([9])).words[0].numpy().tolist() == [
            3,
            END,
        ]

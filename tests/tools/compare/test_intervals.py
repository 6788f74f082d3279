import numpy as np
import pytest

from tools.compare.intervals import Bootstrap


def test_a_means_margin_is_the_textbook_one():
    values = np.random.default_rng(0).normal(size=4000)
    estimate = Bootstrap(np.arange(4000)).ratio(values, np.ones(4000))
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.margin == pytest.approx(1.96 / 4000**0.5, rel=0.15)


def test_neighbours_that_repeat_each_other_do_not_narrow_the_interval():
    values = np.repeat(np.random.default_rng(0).normal(size=400), 10)
    margin = Bootstrap(np.arange(4000)).ratio(values, np.ones(4000)).margin
    assert margin == pytest.approx(1.96 / 400**0.5, rel=0.15)


def test_a_difference_is_paired():
    values, bootstrap = np.random.default_rng(0).normal(size=300), Bootstrap(np.arange(300))
    first, second = (bootstrap.ratio(values + shift, np.ones(300)) for shift in (0, 0.01))
    gain = second.minus(first)
    assert first.margin > 0.05
    assert (gain.value, gain.margin) == pytest.approx((0.01, 0))


def test_too_few_pairs_get_no_interval_and_none_get_no_figure():
    bootstrap, inside = Bootstrap(np.arange(50)), np.arange(50) < 2
    assert bootstrap.ratio(inside * 3, inside) == (3, None)
    assert bootstrap.ratio(np.zeros(50), np.zeros(50)) is None


@pytest.mark.parametrize("order", [1, 2])
def test_the_interval_of_dist_matches_its_spread_over_fresh_test_sets(order):
    draw, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(400))
    estimates = [bootstrap.distinct(draw.zipf(1.5, (400, 6)).tolist(), order) for _ in range(150)]
    values, margins = np.array([(e.value, e.margin) for e in estimates]).T
    assert np.mean(np.abs(values - values.mean()) <= margins) >= 0.93
    assert margins.mean() < 1.4 * 1.96 * values.std()


def test_a_long_conversation_is_drawn_whole():
    values, conversations = np.random.default_rng(0).normal(size=40), np.repeat(np.arange(40), 100)
    margin = Bootstrap(7 * conversations).ratio(values[conversations], np.ones(4000)).margin
    assert margin == pytest.approx(1.96 * values.std() / 40**0.5, rel=0.15)

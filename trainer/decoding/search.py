"""The one search loop. It knows no model, and only unfinished replies stay in it."""

from typing import NamedTuple

import tensorflow as tf

from trainer.data.sentences import END, PAD
from trainer.decoding.choosers import Candidates, Chooser
from trainer.decoding.rules import Rules
from trainer.decoding.steps import Choices, State, Step
from trainer.model.bands import Band
from trainer.model.component import IMPOSSIBLE


class Hypotheses(NamedTuple):
    origins: tf.Tensor  # [n]: the post that each answers.
    words: tf.Tensor  # [n, position]
    scores: tf.Tensor  # [n]


class Found(NamedTuple):
    words: tf.Tensor  # [rows, longest]: each reply, its end mark, then padding.
    scores: tf.Tensor  # [rows]: the sum of the step's scores, without any length bonus.


def search(
    step: Step, chooser: Chooser, rules: Rules, limits: tf.Tensor, bonus: tf.Tensor | float = 0.0
) -> Found:
    """`limits` [rows] caps each reply's words. A beam also earns `bonus` for each word."""
    rows, caps = tf.size(limits), limits[:, None]

    def extend(
        position: tf.Tensor, state: State, live: Hypotheses, done: Hypotheses
    ) -> tuple[tf.Tensor, State, Hypotheses, Hypotheses]:
        choices = step.read(state, live.origins, position)
        bands = choices.bands()
        found = chooser(bands, rules.blocked(live.words, position), live.origins, position)
        found = _ended(found, bands[0], position >= tf.gather(caps, live.origins), chooser.width)
        words, scores = found
        if rules.first_words is not None:
            given = tf.gather(rules.first_words, live.origins)[:, None]
            words, scores = tf.cond(
                position == 0, lambda: _opened(found, choices, given, chooser.width), lambda: found
            )
        if chooser.width > 1:
            parents, words, scores = _prune(live, Candidates(words, scores + bonus), rows)
            state, live = tf.nest.map_structure(lambda t: tf.gather(t, parents), (state, live))
        words = tf.reshape(words, [-1])
        spoken = tf.concat([live.words, tf.expand_dims(words, 1)], 1)
        live = Hypotheses(live.origins, spoken, live.scores + tf.reshape(scores, [-1]))
        ended, going = tf.where(words == END), words != END
        done = Hypotheses(done.origins, tf.pad(done.words, [(0, 0), (0, 1)]), done.scores)
        done = Hypotheses(
            *(
                tf.concat([old, tf.gather_nd(new, ended)], 0)
                for old, new in zip(done, live, strict=True)
            )
        )
        if chooser.width > 1:
            # Scores only fall from here, but for the bonus.
            hope = live.scores + bonus * tf.cast(
                tf.gather(limits, live.origins) - position, tf.float32
            )
            going &= hope > tf.gather(_best_scores(done, rows), live.origins)
        kept = tf.where(going)
        state, live, words = tf.nest.map_structure(
            lambda t: tf.gather_nd(t, kept), (state, live, words)
        )
        return position + 1, step.advance(state, live.origins, words), live, done

    # Grappler takes a loop variable's first size for its last, wherever it can work that size out.
    state, none = step.start(), tf.minimum(rows, 0)
    shapes = Hypotheses(
        tf.TensorShape([None]), tf.TensorShape([None, None]), tf.TensorShape([None])
    )
    state_shapes = tf.nest.map_structure(lambda t: tf.TensorShape([None, *t.shape[1:]]), state)
    *_, done = tf.while_loop(
        lambda position, state, live, done: tf.size(live.origins) > 0,
        extend,
        (0, state, _unspoken(rows, none), _unspoken(none, none)),
        (tf.TensorShape([]), state_shapes, shapes, shapes),
        parallel_iterations=1,
    )
    # A batch of no posts takes no step, yet its replies need a column like any others.
    done = done._replace(words=tf.pad(done.words, [(0, 0), (0, 1 - tf.minimum(rows, 1))]))
    if chooser.width == 1:
        places = tf.math.invert_permutation(done.origins)
        return Found(tf.gather(done.words, places), tf.gather(done.scores, places))
    winning = done.scores >= tf.gather(_best_scores(done, rows), done.origins)
    order = tf.range(tf.size(winning))
    places = tf.math.unsorted_segment_min(
        tf.where(winning, order, tf.size(order)), done.origins, rows
    )
    words = tf.gather(done.words, places)
    return Found(
        words,
        tf.gather(done.scores, places) - bonus * tf.math.count_nonzero(words, 1, dtype=tf.float32),
    )


def _unspoken(count: tf.Tensor, length: tf.Tensor) -> Hypotheses:
    return Hypotheses(tf.range(count), tf.zeros([count, length], tf.int32), tf.zeros([count]))


def _best_scores(done: Hypotheses, rows: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_max(done.scores, done.origins, rows)


def _ended(found: Candidates, head: Band, at_limit: tf.Tensor, width: int) -> Candidates:
    """The end is a row's only candidate at its limit, or if all else is blocked."""
    stuck = tf.reduce_max(found.scores, 1, keepdims=True) < IMPOSSIBLE / 2
    scores = head.scores(None).values[:, END : END + 1]
    return _instead(found, stuck | at_limit, END, scores, width)


def _opened(found: Candidates, choices: Choices, words: tf.Tensor, width: int) -> Candidates:
    """A given first word [n, 1] is its row's only candidate."""
    return _instead(found, words != PAD, words, choices.log_prob(words), width)


def _instead(
    found: Candidates, rows: tf.Tensor, words: tf.Tensor | int, scores: tf.Tensor, width: int
) -> Candidates:
    scores = tf.maximum(scores, IMPOSSIBLE / 1000)
    if width > 1:
        scores = tf.pad(scores, [(0, 0), (0, width - 1)], constant_values=IMPOSSIBLE)
    return Candidates(tf.where(rows, words, found.words), tf.where(rows, scores, found.scores))


def _prune(
    live: Hypotheses, found: Candidates, rows: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The parent, word and step score of each post's best extensions. Origins stay sorted."""
    count, width = tf.unstack(tf.shape(found.words))
    places = tf.stack(
        [live.origins, tf.range(count) - tf.searchsorted(live.origins, live.origins)], 1
    )
    totals = tf.tensor_scatter_nd_update(
        tf.fill([rows, width, width], IMPOSSIBLE), places, live.scores[:, None] + found.scores
    )
    best, columns = tf.math.top_k(tf.reshape(totals, [rows, width * width]), width)
    first_parents = tf.searchsorted(live.origins, tf.range(rows))[:, None]
    chosen = tf.gather_nd(first_parents * width + columns, tf.where(best > IMPOSSIBLE / 2))
    words, scores = (tf.gather(tf.reshape(part, [-1]), chosen) for part in found)
    return chosen // width, words, scores

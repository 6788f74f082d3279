"""An export's signatures as Python methods, wherever the export runs."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from serving.columns import Columns, count_rows, reassemble, split_by_length, take, to_rows
from serving.errors import ServingError
from serving.posts import Post, encode_posts, encode_texts, has_history, last_turns

MAX_INT32 = 2**31 - 1


class Card(NamedTuple):
    """A model's description of itself. `topics` holds each topic's key words, `knowledge` is
    whether replies can copy from triples, `explains` whether it has the `explain` signature,
    `history_turns` how many turns before the last it reads, and `min_confidence` the confidence
    below which it declines a post."""

    name: str
    topics: list[str]
    knowledge: bool
    temperature: float
    max_words: int
    explains: bool = False
    history_turns: int = 0
    min_confidence: float = 0.0

    @classmethod
    def parse(cls, card: bytes) -> Self:
        fields = json.loads(card)
        return cls(**{name: fields[name] for name in cls._fields if name in fields})


class Steering(NamedTuple):
    """How to decode. None leaves the choice to the model. Row i is drawn with `seed + i`."""

    temperature: float | None = None
    seed: int | None = None
    max_words: int | None = None
    topic: int | None = None
    first_word: str | None = None


class Reply(NamedTuple):
    """`topic` is -1 without one. Each of `triples` reads "head, Relation, tail".

    `confidence` is the share of validation posts on which the model was less sure, or None from an
    older export. If `declined`, `text` is the fallback and `log_prob` is the withheld reply's."""

    text: str
    log_prob: float
    topic: int = -1
    triples: tuple[str, ...] = ()
    confidence: float | None = None
    declined: bool = False


class Score(NamedTuple):
    log_prob: float
    tokens: int


class Model(ABC):
    """Takes any number of posts, and runs them in batches of about `batch_size`, sorted by length.
    A post is a text or a list of turns, of which only those that the model reads are sent.
    It is safe to share between threads, and a `with` block closes it."""

    batch_size = 32
    threads = 1  # The batches that run side by side.

    @abstractmethod
    def run(self, signature: str, inputs: Columns) -> Columns:
        """Runs the rows through a signature as one batch."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def predict(self, signature: str, inputs: Columns) -> Columns:
        """Runs one row or more through a signature. The outputs are in the order of the inputs."""
        run = self._run_conversations if has_history(inputs) else self.run
        parts = split_by_length(inputs, self.threads, self.batch_size)
        if len(parts) == 1:
            return run(signature, inputs)
        batches = (take(inputs, rows) for rows in parts)
        with ThreadPoolExecutor(self.threads) as pool:
            return reassemble(pool.map(partial(run, signature), batches), parts)

    def reply(self, posts: Sequence[Post]) -> list[Reply]:
        """Decodes as the model's config says. The same post always gets the same reply."""
        return self._replies("serving_default", {"post": encode_posts(posts)})

    def explain(self, posts: Sequence[Post]) -> list[Reply]:
        """The same replies as `reply`, each with its topic and the triples that it copied from."""
        card = self.card()
        if card.explains:
            return self._replies("explain", {"post": encode_posts(posts)})
        # An older export names facts only in `generate`, which may arrive at another reply.
        drafts = self._generate(posts, Steering(card.temperature), [0] * len(posts))
        return [
            draft._replace(log_prob=reply.log_prob) if draft.text == reply.text else reply
            for reply, draft in zip(self.reply(posts), drafts, strict=True)
        ]

    def generate(self, posts: Sequence[Post], steering: Steering | None = None) -> list[Reply]:
        """Decodes one reply to each post as `steering` says, without beam search or reranking."""
        steering = steering or Steering()
        card = self.check(steering)
        if steering.temperature is None:
            steering = steering._replace(temperature=card.temperature)
        seeds = [(int(steering.seed or 0) + i) & MAX_INT32 for i in range(len(posts))]
        return self._generate(posts, steering, seeds)

    def suggest(self, posts: Sequence[Post]) -> list[list[str]]:
        """Three texts for each post: its reply, then two others, empty where none is good.
        All are empty for a declined post."""
        rows = self._rows("suggest", {"post": encode_posts(posts)})
        return [[reply.decode() for reply in row["replies"]] for row in rows]

    def score(self, posts: Sequence[Post], replies: Sequence[str]) -> list[Score]:
        """The natural log of P(reply | post) for each pair, and the reply's tokens with its end."""
        if len(posts) != len(replies):
            raise ServingError(f"There are {len(posts)} posts but {len(replies)} replies.")
        rows = self._rows("score", {"post": encode_posts(posts), "reply": encode_texts(replies)})
        return [Score(row["log_prob"], row["tokens"]) for row in rows]

    def card(self) -> Card:
        return self.check(Steering())

    def check(self, steering: Steering) -> Card:
        """Refuses steering that the graph would silently clamp, and returns the model's card."""
        [row] = self._rows("describe", {"first_word": encode_texts([steering.first_word or ""])})
        card = Card.parse(row["card"])
        if not row["known"]:
            raise ServingError(
                f"A reply cannot start with {steering.first_word!r}: "
                "give one word that is in this model's vocabulary."
            )
        if steering.topic is not None and not 0 <= steering.topic < len(card.topics):
            have = f"topics 0 to {len(card.topics) - 1}" if card.topics else "no topics"
            raise ServingError(f"There is no topic {steering.topic}: this model has {have}.")
        if steering.temperature is not None and not 0 <= steering.temperature < math.inf:
            raise ServingError(f"The temperature must be 0 or more, not {steering.temperature}.")
        if steering.max_words is not None and steering.max_words < 1:
            raise ServingError(f"max_words must be 1 or more, not {steering.max_words}.")
        return card

    def _run_conversations(self, signature: str, inputs: Columns) -> Columns:
        """`run`, on the turns that the model reads. An older export would take all for one."""
        return self.run(signature, last_turns(inputs, self._history_turns))

    @cached_property
    def _history_turns(self) -> int:
        return self.card().history_turns

    def _generate(self, posts: Sequence[Post], steering: Steering, seeds: list[int]) -> list[Reply]:
        shared = {
            "temperature": float(steering.temperature or 0),
            "max_words": min(int(steering.max_words or 0), MAX_INT32),
            "topic": -1 if steering.topic is None else int(steering.topic),
            "first_word": encode_texts([steering.first_word or ""])[0],
        }
        inputs: Columns = {name: [value] * len(posts) for name, value in shared.items()}
        return self._replies("generate", inputs | {"post": encode_posts(posts), "seed": seeds})

    def _replies(self, signature: str, inputs: Columns) -> list[Reply]:
        return list(map(_reply, self._rows(signature, inputs)))

    def _rows(self, signature: str, inputs: Columns) -> list[dict[str, Any]]:
        return to_rows(self.predict(signature, inputs)) if count_rows(inputs) else []


def _reply(row: dict[str, Any]) -> Reply:
    return Reply(
        text=row["reply"].decode(),
        log_prob=row["log_prob"],
        topic=row.get("topic", -1),
        triples=tuple(row["triples"].decode().split("; ")) if row.get("triples") else (),
        confidence=row.get("confidence"),
        declined=row.get("declined", False),
    )

"""Streams a corpus through the tokeniser, keeping only ids in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import IO

import numpy as np
import tensorflow as tf

from trainer.data import text
from trainer.data.readers import Conversation
from trainer.data.sentences import Sentences

SPLITS = ("train", "valid", "test")
_TURNS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Turns:
    """Every turn of a corpus, in order."""

    sentences: Sentences  # Ids into `forms`. A long turn keeps its end.
    forms: list[str]  # Tokens, cased as written.
    digests: np.ndarray  # Equal for turns with the same lower-cased tokens.
    conversations: np.ndarray
    splits: np.ndarray  # Positions in SPLITS.
    private_details: int
    spool: IO[bytes]
    spool_offsets: np.ndarray

    def texts(self, rows: np.ndarray) -> list[str]:
        """The given turns as they were written, less private details."""
        found = []
        for start, stop in zip(self.spool_offsets[rows], self.spool_offsets[rows + 1], strict=True):
            self.spool.seek(start)
            found.append(self.spool.read(stop - start).decode())
        return found


def read_turns(corpus: Iterable[Conversation], longest: int, spool: IO[bytes]) -> Turns:
    """Tokenises `corpus`. Texts go to `spool`, since only the held-out ones are needed again."""
    forms: dict[bytes, int] = defaultdict(count().__next__)
    ids, lengths, digests, sizes = [], [], [], [np.zeros(1, np.int32)]
    turn_counts: list[int] = []
    splits: list[int] = []
    private_details = 0
    for chunk in _chunks(corpus):
        turn_counts += [len(conversation.turns) for conversation in chunk]
        splits += [SPLITS.index(conversation.split or "train") for conversation in chunk]
        written = text.as_tensor([turn.text for talk in chunk for turn in talk.turns])
        normalised = text.normalise(written)
        spaced = text.space(normalised)
        sentences = _number(text.split(spaced), forms)
        private_details += int((sentences.ids == forms[text.PRIVATE.encode()]).sum())
        sentences = sentences.take(np.arange(len(sentences)), last=longest)
        ids.append(sentences.ids)
        lengths.append(sentences.lengths.astype(np.int32))
        digests.append(_digest(spaced))
        private = tf.strings.regex_full_match(normalised, f"(?s).*{text.PRIVATE}.*")
        kept = tf.where(private, normalised, written)
        spool.write(b"".join(kept.numpy()))
        sizes.append(tf.strings.length(kept).numpy())
    return Turns(
        Sentences.from_lengths(_joined(ids, np.int32), _joined(lengths, np.int32)),
        [form.decode() for form in forms],
        _joined(digests, np.int64).astype(np.uint64),
        np.repeat(np.arange(len(turn_counts), dtype=np.int32), turn_counts),
        np.repeat(np.array(splits, np.int8), turn_counts),
        private_details,
        spool,
        np.cumsum(np.concatenate(sizes), dtype=np.int64),
    )


def _chunks(corpus: Iterable[Conversation]) -> Iterator[list[Conversation]]:
    chunk, turns = [], 0
    for conversation in corpus:
        chunk.append(conversation)
        turns += len(conversation.turns)
        if turns >= _TURNS_AT_ONCE:
            yield chunk
            chunk, turns = [], 0
    if turns:
        yield chunk


def _number(tokens: tf.SparseTensor, forms: dict[bytes, int]) -> Sentences:
    distinct, positions = tf.unique(tokens.values)
    ids = np.array([forms[form] for form in distinct.numpy()], np.int32)[positions.numpy()]
    lengths = np.bincount(tokens.indices.numpy()[:, 0], minlength=int(tokens.dense_shape[0]))
    return Sentences.from_lengths(ids, lengths)


def _digest(spaced: tf.Tensor) -> np.ndarray:
    return tf.strings.to_hash_bucket_fast(tf.strings.strip(text.lower(spaced)), 2**63 - 1).numpy()


def _joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *parts])

"""A model's own byte-level BPE, in graph ops.

Ids are the model's, moved up past the three marks of `data/sentences.py`.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2 as sentencepiece
from tensorflow_text.python.ops.sentencepiece_tokenizer import gen_sentencepiece_tokenizer as ops

from trainer.data import text
from trainer.data.sentences import MARKS
from trainer.errors import InputError
from trainer.features.backbone import Backbone

SHIFT = len(MARKS)

_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+|{numbers}| ?[^ \pL\pN]+| "  # GPT-2's, for single spaces.
_BOUNDARY = "\ue000"  # No merge holds it, so none crosses it.
# The characters that stand for bytes in a vocabulary: a printable one is itself, and the rest are
# numbered from 256.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
STAND_INS = [chr(byte if byte in _PRINTABLE else 256 + _OTHERS.index(byte)) for byte in range(256)]


class Subwords:
    """SentencePiece does the merging, with each piece's score set by the rank of its merge.

    It is given no added token, so that no text can pass for a control token.
    """

    def __init__(self, backbone: Backbone, size: int) -> None:
        """`size` is the number of the model's embeddings."""
        description = backbone.json("tokenizer.json")
        self._pattern = _WORDS.format(numbers=_numbers(description))
        added, model = description.get("added_tokens", []), description["model"]
        self.controls = {token["content"]: token["id"] + SHIFT for token in added}
        pieces = {piece: at + SHIFT for piece, at in model["vocab"].items()}
        pieces = {piece: at for piece, at in pieces.items() if piece not in self.controls}
        byte_of, self.spellings = {c: at for at, c in enumerate(STAND_INS)}, [b""] * (size + SHIFT)
        for piece, at in pieces.items():
            self.spellings[at] = bytes(map(byte_of.__getitem__, piece))
        self._merging = _merging(pieces, model["merges"])
        self._name = hashlib.sha256(self._merging).hexdigest()
        self._ids = tf.constant([0, 0, *pieces.values()])
        self._spellings = tf.constant(self.spellings)
        stand_ins = list(STAND_INS)
        stand_ins[ord(text.AFTER_PIECE)] = _BOUNDARY
        self._stand_ins = tf.constant(stand_ins)

    def encode(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Every token of every text, and its row. A byte that the vocabulary lacks is left out."""
        marked = tf.strings.regex_replace(texts, self._pattern, rf"\0{text.AFTER_PIECE}")
        found = tf.raw_ops.StringSplit(input=marked, delimiter="")
        codes = tf.cast(tf.reshape(tf.io.decode_raw(found.values, tf.uint8), [-1]), tf.int32)
        spelt = tf.strings.unsorted_segment_join(
            tf.gather(self._stand_ins, codes), found.indices[:, 0], tf.size(texts)
        )
        # tensorflow-text's own class has no shared name, so its model is lost when a seed is set.
        merger = ops.sentencepiece_op(model=self._merging, shared_name=self._name)
        merged, bounds = ops.sentencepiece_tokenize_op(
            merger, spelt, 0, 1.0, False, False, False, tf.int32, tf.int32
        )
        ids = tf.gather(self._ids, merged)
        rows = tf.searchsorted(bounds[1:], tf.range(tf.size(ids)), "right")
        real = tf.squeeze(tf.where(ids > 0), 1)
        return tf.gather(ids, real), tf.gather(rows, real)

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        """[rows, tokens] -> [rows]. A reply that is cut inside a character loses that one."""
        joined = tf.strings.reduce_join(tf.gather(self._spellings, ids), 1)
        return tf.strings.strip(tf.strings.unicode_transcode(joined, "UTF-8", "UTF-8", "ignore"))

    @property
    def lengths(self) -> np.ndarray:
        """[ids]: in bytes. Only what is not text has none."""
        return np.array([len(spelling) for spelling in self.spellings])


def _numbers(description: Mapping[str, Any]) -> str:
    """The pattern of a number. Any tokeniser but a GPT-2 or SmolLM one is refused."""
    cutting = description.get("pre_tokenizer") or {}
    *digits, last = cutting.get("pretokenizers") or [cutting]
    if (
        description.get("model", {}).get("type") != "BPE"
        or description.get("normalizer")
        or (last.get("type"), last.get("add_prefix_space")) != ("ByteLevel", False)
        or not last.get("use_regex", True)
        or digits not in ([], [{"type": "Digits", "individual_digits": True}])
    ):
        raise InputError(
            "its tokeniser is not a byte-level BPE of SmolLM2's kind, which alone is built. "
            "Give a model such as HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    return r"\pN" if digits else r" ?\pN+"


def _merging(pieces: Mapping[str, int], merges: list[str | list[str]]) -> bytes:
    """A SentencePiece model of the unknown piece, the boundary, and then `pieces`."""
    made = ("".join(merge.split(" ") if isinstance(merge, str) else merge) for merge in merges)
    ranks = {piece: rank for rank, piece in reversed(list(enumerate(made)))}
    model = sentencepiece.ModelProto()
    model.trainer_spec.model_type = sentencepiece.TrainerSpec.BPE
    # A character map with an empty trie. With none at all, SentencePiece logs that at every load.
    model.normalizer_spec.precompiled_charsmap = (1024).to_bytes(4, "little") + bytes(1025)
    model.normalizer_spec.add_dummy_prefix = False
    model.normalizer_spec.remove_extra_whitespaces = False
    model.pieces.add(piece="\ue001", type=sentencepiece.ModelProto.SentencePiece.UNKNOWN)
    for piece in (_BOUNDARY, *pieces):
        model.pieces.add(piece=piece, score=-ranks.get(piece, len(merges)))
    return model.SerializeToString()

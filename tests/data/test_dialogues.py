import json

import numpy as np
import pytest

from tests import corpora
from trainer.config.schema import DataConfig
from trainer.data.batches import Batches, Examples
from trainer.data.dialogues import prepare_dialogues
from trainer.data.readers import Corpus
from trainer.errors import InputError
from trainer.features.vectors import word_vectors


def prepared(path, **settings):
    config = DataConfig(path=str(path), min_count=1, **settings)
    return prepare_dialogues(Corpus(config.path, config), config, None)


def with_vectors(path, vectors):
    dialogues = prepared(path)
    return word_vectors(dialogues.train, dialogues.lexicon, DataConfig(vectors=str(vectors)))


def write_conversations(path, conversations):
    path.write_text("".join(json.dumps({"turns": turns}) + "\n" for turns in conversations))
    return path


def texts(dialogues, pairs):
    return [
        tuple(map(" ".join, pair))
        for pair in zip(*map(dialogues.lexicon.decode, pairs), strict=True)
    ]


def test_an_empty_turn_drops_its_own_pairs_and_shifts_none(tmp_path):
    write_conversations(
        tmp_path / "train.jsonl", [["a", "b", " ", "c", "d", "e " * 41], ["A", "b"]]
    )
    write_conversations(tmp_path / "valid.jsonl", [["v", "w"]])
    write_conversations(tmp_path / "test.jsonl", [["x", "y"]])
    dialogues = prepared(tmp_path)
    assert texts(dialogues, dialogues.train) == [("a", "b"), ("c", "d")]
    assert dialogues.report["dropped"] == {"empty": 2, "long_reply": 1, "duplicate": 1}


def test_held_out_pairs_that_leak_are_removed_and_counted(tmp_path):
    long = "one two three four five six"
    write_conversations(tmp_path / "train.jsonl", [["a", "b"], ["c", long]])
    write_conversations(tmp_path / "dev.jsonl", [["v", "w"]])
    write_conversations(tmp_path / "test.jsonl", [["A", "B"], ["x", long], ["y", "b"]])
    dialogues = prepared(tmp_path)
    assert (dialogues.test.posts, dialogues.test.replies) == (["y"], ["b"])
    assert dialogues.report["dropped"] == {"pair_in_train": 1, "reply_in_train": 1}


def test_splits_are_cut_by_conversation_whatever_the_order(tmp_path):
    conversations = [
        [f"{name} {turn}" for turn in range(4)] for name in corpora.invented_words(60, 0)
    ]
    first = prepared(write_conversations(tmp_path / "a.jsonl", conversations))
    second = prepared(write_conversations(tmp_path / "b.jsonl", conversations[::-1]))
    names = [
        {post.split()[0] for post, _ in texts(first, pairs)}
        for pairs in (first.train, first.valid.pairs, first.test.pairs)
    ]
    assert [len(split) for split in names] == [54, 3, 3]
    assert len(set().union(*names)) == 60
    assert sorted(first.test.posts) == sorted(second.test.posts)


def test_canned_answers_can_still_be_held_out(tmp_path):
    rows = [
        (name, "Please restart the router and try again.") for name in corpora.invented_words(40, 0)
    ]
    assert prepared(corpora.write_pairs(tmp_path / "a.jsonl", rows)).report["pairs"]["test"] == 2


def test_private_details_are_counted_and_stored_nowhere(tmp_path):
    rows = [
        (name, f"{name}: kim@example.org or 555-010-4477") for name in corpora.invented_words(20, 0)
    ]
    dialogues = prepared(corpora.write_pairs(tmp_path / "a.jsonl", rows))
    stored = json.dumps(
        [dialogues.lexicon.words, dialogues.test.replies, dialogues.report["examples"]]
    )
    assert not any(part in stored for part in ("kim", "example", "555", "4477"))
    assert dialogues.report["private_details_removed"] == 40


@pytest.mark.parametrize(
    ("conversations", "cause"),
    [
        ([["alone"]], "no pair"),
        ([["a", "b", "c"]], "only 1 conversation"),
        ([["a", "b " * 50]] * 9, "9 long_reply"),
    ],
)
def test_a_corpus_that_cannot_train_is_refused_with_its_cause(tmp_path, conversations, cause):
    with pytest.raises(InputError, match=cause):
        prepared(write_conversations(tmp_path / "a.jsonl", conversations))


def test_vectors_of_another_language_are_refused(tmp_path, animals):
    (tmp_path / "v.txt").write_text("hund 1 2\nkatze 3 4\ndog 5 6\n")
    with pytest.raises(InputError, match=r"v\.txt: has vectors for only 1 of"):
        with_vectors(animals[0], tmp_path / "v.txt")


def test_vectors_have_an_encoding_of_their_own(tmp_path, animals):
    (tmp_path / "v.txt").write_bytes(b"caf\xe9 1 2\n")
    with pytest.raises(InputError, match=r"data\.vectors_encoding="):
        with_vectors(animals[0], tmp_path / "v.txt")


def test_files_that_are_all_named_as_held_out_are_pooled(tmp_path):
    pairs = prepared(corpora.write_pairs(tmp_path / "valid.jsonl", corpora.pairs())).report["pairs"]
    assert pairs == {"train": 53, "valid": 2, "test": 2}


def test_each_epoch_has_every_pair_once_in_a_new_order(animals):
    train = prepared(animals[0]).train
    batches = Batches(Examples(train, np.arange(len(train.posts))), tokens=40, seed=1)
    epochs = [
        np.concatenate(
            [batches.at(epoch * len(batches) + step).topics for step in range(len(batches))]
        )
        for epoch in (0, 1, 0)
    ]
    assert sorted(epochs[1]) == list(range(len(train.posts)))
    assert epochs[0].tolist() == epochs[2].tolist() != epochs[1].tolist()

import json
from pathlib import Path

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
    config = DataConfig(path=str(path), **{"min_count": 1} | settings)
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
        tmp_path / "train.jsonl", [["a", "b", " ", "c", "d", "e " * 81], ["A", "b"]]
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


def test_a_pair_comes_with_the_turns_before_it_and_each_turn_is_stored_once(tmp_path):
    corpora.write_chats(tmp_path / "train.jsonl", [["a", "b", "c c c", "d", "e", "f"]])
    corpora.write_chats(tmp_path / "valid.jsonl", [["v", "w"]])
    corpora.write_chats(tmp_path / "test.jsonl", [["p", "Q!", "r", "s"]])
    dialogues = prepared(tmp_path, max_post_words=2)
    assert len(dialogues.training.turns) == 6
    windows = dialogues.lexicon.decode(dialogues.training.windows(np.arange(3), 2))
    wanted = ["a", "a | b | c c", "c c | d | e"]
    assert [" ".join(window).replace("<end>", "|") for window in windows] == wanted
    assert (dialogues.test.posts, dialogues.test.replies) == (["p", "p\x1eQ!\x1er"], ["Q!", "s"])


@pytest.mark.parametrize(
    ("speakers", "reply_as", "replies"),
    [
        (["customer", "agent"], "auto", "bd"),
        (["SYSTEM", "USER"], "auto", "c"),
        (["Customer", "Ann"], "auto", "bd"),
        (["Ann", "Bo"], "auto", "bcd"),
        (["Ann", "Ai"], "auto", "bcd"),
        (["Ann", "Bo"], "ann", "c"),
        (["customer", "agent"], "all", "bcd"),
    ],
)
def test_whose_turns_are_replies(tmp_path, speakers, reply_as, replies):
    rows = [
        f"{n},{speakers[at % 2]},{turn} {n}" for n in range(9) for at, turn in enumerate("abcd")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["conversation,speaker,text", *rows]))
    dialogues = prepared(tmp_path / "a.csv", reply_as=reply_as)
    assert {reply[0] for _, reply in texts(dialogues, dialogues.train)} == set(replies)


def test_an_unknown_speaker_is_refused_with_the_names_that_there_are(tmp_path):
    with pytest.raises(InputError, match=r"one of its speakers \(user, assistant\)"):
        prepared(corpora.write_chats(tmp_path / "a.jsonl", corpora.animal_chats()), reply_as="Zed")


def test_a_reworded_copy_of_a_training_conversation_is_not_held_out(tmp_path):
    chats = np.reshape(corpora.invented_words(600, 0)[:576], (12, 4, 12))
    copies, half_copy = chats[:2].copy(), chats[2].copy()
    copies[:, :, 5], half_copy[1::2] = "other", chats[11, 1::2]
    splits = {"train": chats[:9], "valid": chats[9:10], "test": [*copies, half_copy, chats[10]]}
    for name, talks in splits.items():
        write_conversations(tmp_path / f"{name}.jsonl", [list(map(" ".join, t)) for t in talks])
    dialogues = prepared(tmp_path)
    assert dialogues.report["dropped"] == {"near_copy": 6, "reply_in_train": 1}
    assert len(set(dialogues.test.conversations)) == 2


@pytest.mark.parametrize(
    ("conversations", "cause"),
    [
        ([["alone"]], "no pair"),
        ([["a", "b", "c"]], "only 1 conversation"),
        ([["a", "b " * 90]] * 9, "9 long_reply"),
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


@pytest.mark.parametrize("name", ["animals.jsonl", "animal_chats.jsonl"])
def test_each_epoch_has_every_pair_once_in_a_new_order(animals, name):
    train = prepared(Path(animals[0]).with_name(name)).training
    batches = Batches(Examples(train, np.arange(len(train)), 2), tokens=40, seed=1)
    epochs = [
        np.concatenate(
            [batches.at(epoch * len(batches) + step).topics for step in range(len(batches))]
        )
        for epoch in (0, 1, 0)
    ]
    assert sorted(epochs[1]) == list(range(len(train.posts)))
    assert epochs[0].tolist() == epochs[2].tolist() != epochs[1].tolist()


def test_measured_pairs_come_from_as_many_conversations_as_can_be(tmp_path):
    words = iter(corpora.invented_words(200, seed=0))
    for split in ("train", "valid", "test"):
        chats = [[next(words) for _ in range(turns)] for turns in (30, 3, 3, 3)]
        write_conversations(tmp_path / f"{split}.jsonl", chats)
    dialogues = prepared(tmp_path, measured_pairs=5)
    assert sorted(np.unique(dialogues.test.conversations, return_counts=True)[1]) == [1, 1, 1, 2]
    assert dialogues.report["dropped"]["over_measured_pairs"] == 60

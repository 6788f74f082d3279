"""`--init_from`: what a child takes from its parent, and what it is never tested on."""

import json
import shutil

import numpy as np
import pytest

import serving
from tests import corpora
from tests.generators import config_of, data_of, planned, shake, values
from tests.jobs import checkpoint_values, read_json, tiny_job
from trainer.models.registry import family_of
from trainer.run.folder import RunFolder
from trainer.task import main


def test_init_from_keeps_vocabulary_and_weights_across_corpora_and_models(
    trained, animals, tmp_path, capsys
):
    data = corpora.write_pairs(
        tmp_path / "new.jsonl",
        [*corpora.pairs()[:20], *((f"Brand new {n}", "words") for n in range(5))],
    )
    job = tiny_job(
        "ccm", data, tmp_path / "run", "train.epochs=1,train.learning_rate=0", mode="train"
    )
    assert main([*job, "--init_from", str(trained)]) == 0
    assert "mined from the training pairs" in capsys.readouterr().out
    old, new = checkpoint_values(trained), checkpoint_values(tmp_path / "run")
    for name in ("embedding.table", "embedding.bias", "decoder.gru.kernel", "pointer.query.kernel"):
        np.testing.assert_equal(new[name][: len(old[name])], old[name])
    assert len(new["embedding.table"]) > len(old["embedding.table"])


def test_init_from_refuses_other_sizes(trained, animals, tmp_path, capsys):
    job = tiny_job("seq2seq", animals[0], tmp_path, "model.decoder_size=65")
    assert main([*job, "--init_from", str(trained)]) == 2
    assert "model.decoder_size" in capsys.readouterr().err


def test_init_from_reads_a_new_corpus_with_its_own_options(trained, tmp_path):
    data = tmp_path / "new.txt"
    data.write_text("".join(f"{a} __eou__ {b} __eou__\n" for a, b in corpora.pairs()), "utf-16")
    job = tiny_job("seq2seq", data, tmp_path / "run", "data.encoding=utf-16", mode="prepare")
    assert main([*job, "--init_from", str(trained)]) == 0


def test_a_copy_of_the_parents_corpus_is_split_as_the_parents_was(run, animals, tmp_path):
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("held_out_pairs: 5000", "held_out_pairs: 1"))
    job = tiny_job(
        "seq2seq",
        shutil.copy(animals[0], tmp_path / "copy.jsonl"),
        tmp_path / "child",
        mode="prepare",
    )
    assert main([*job, "--init_from", str(run)]) == 0
    assert json.loads((tmp_path / "child/data.json").read_text())["pairs"]["test"] == 1


def pairs_of(run, split):
    dialogues = RunFolder(str(run)).prepared().dialogues
    pairs = dialogues.train if split == "train" else getattr(dialogues, split).pairs
    posts, replies = map(dialogues.lexicon.decode, pairs)
    return {(*post[-2:], "|", *reply) for post, reply in zip(posts, replies, strict=True)}


def write_chats(path, seeds):
    """Each has one short reply and one long one."""
    words = corpora.invented_words(12, 0)
    lines = []
    for seed in seeds:
        draw = np.random.default_rng(seed)
        turns = [" ".join(draw.choice(words, size)) for size in (6, 8, 3)]
        lines.append(json.dumps({"turns": turns}) + "\n")
    path.write_text("".join(lines))
    return path


def test_no_pair_that_any_ancestor_trained_on_is_held_out(tmp_path):
    """The parent has other settings, the grandchild another corpus, and the first run is gone."""
    first, second, third = (tmp_path / name for name in "abc")
    chats = write_chats(tmp_path / "chats.jsonl", range(100))
    short = "train.epochs=1,data.max_reply_words=4,data.max_post_words=4,data.held_out_share=0.1"
    assert main(tiny_job("seq2seq", chats, first, short, mode="train")) == 0
    longer = "train.epochs=1,data.max_reply_words=40,data.max_post_words=9,data.held_out_share=0.3"
    job = tiny_job("seq2seq", chats, second, longer, mode="train")
    assert main([*job, "--init_from", str(first)]) == 0
    trained = pairs_of(first, "train")
    for split in ("valid", "test"):
        assert len(pairs_of(second, split)) == 20  # Both pairs of the ten that the parent held out.
        assert not pairs_of(second, split) & trained
    trained |= pairs_of(second, "train")

    shutil.rmtree(first)
    (tmp_path / "more").mkdir()
    write_chats(tmp_path / "more/train.jsonl", range(200, 230))
    write_chats(tmp_path / "more/test.jsonl", range(105))
    job = tiny_job("seq2seq", tmp_path / "more", third, mode="prepare")
    assert main([*job, "--init_from", str(second)]) == 0
    assert not pairs_of(third, "test") & trained
    assert read_json(third / "data.json")["dropped"] == {"pair_in_ancestor": 160}


def test_a_child_learns_new_words_and_keeps_the_old_ones(trained, tmp_path):
    rows = [(f"{word}是什么？", f"{word}很好。") for word in "猫狗马牛羊鱼鸟虎龙蛇"]
    data, child = corpora.write_pairs(tmp_path / "zh.jsonl", rows), tmp_path / "run"
    assert main([*tiny_job("seq2seq", data, child), "--init_from", str(trained)]) == 0
    old, new = (RunFolder(str(run)).prepared().dialogues.lexicon for run in (trained, child))
    assert new.words[: old.size] == old.words[: old.size]
    replies = serving.load(child).reply([post for post, _ in rows])
    assert sum(reply.text == want for reply, (_, want) in zip(replies, rows, strict=True)) >= 8


def test_a_parent_that_changed_after_its_child_was_prepared_is_refused(run, tmp_path, capsys):
    data = corpora.write_pairs(tmp_path / "fewer.jsonl", corpora.pairs()[5:])
    child = [*tiny_job("seq2seq", data, tmp_path / "child", "train.epochs=1"), f"--init_from={run}"]
    assert main([*child, "--mode", "prepare"]) == 0
    shutil.rmtree(run)
    swapped = corpora.write_pairs(
        tmp_path / "swapped.jsonl", [p[::-1] for p in corpora.pairs()[9:]]
    )
    assert main(tiny_job("seq2seq", swapped, run, "train.epochs=1", mode="train")) == 0
    assert main(child) == 2
    assert "has been trained on other data since" in capsys.readouterr().err
    assert [main([*child, "--mode", mode]) for mode in ("prepare", "train")] == [0, 0]


def inherited(animals, parent_name, name):
    configs = config_of(parent_name), config_of(name)
    parent, child = (family_of(config)(config, data_of(config, animals)) for config in configs)
    shake(parent.generator)
    return parent, child, child.inherit(parent, values(parent.weights))


def test_rows_of_a_kernel_go_to_the_inputs_that_they_were_trained_for(animals):
    parent, child, fresh = inherited(animals, "copynet", "ccm")
    for name in ("decoder.readout.kernel", "gate.kernel"):
        old, new = parent.weights[name].numpy(), child.weights[name].numpy()
        # State and post, 32 each; then CCM's graph vector, 32; then the triple vector, 48.
        np.testing.assert_equal(new, np.insert(old, [64] * 32, 0, axis=0))
        assert f"{name} (new inputs)" in fresh
    assert "reader.graph_key.kernel" in fresh
    assert "reader.triple_query.kernel" not in fresh


@pytest.mark.parametrize("name", ["copynet", "ccm"])
def test_a_child_with_more_inputs_starts_with_its_parents_features(animals, name):
    parent, child, _ = inherited(animals, "seq2seq", name)
    child.generator.reader.to_state = lambda *_: None
    posts, replies = [[5, 6, 30, 1]], np.array([[7, 8, 1]], np.int32)
    features = [
        model.predict(planned(model, posts), replies).features
        for model in (parent.generator, child.generator)
    ]
    np.testing.assert_allclose(*features, atol=1e-4)

import shutil
from pathlib import Path

import pytest

from tests import corpora
from tests.jobs import snapshot, tiny_job
from tests.tools.sense.studies import labels_by
from tools.compare.__main__ import main as compare
from tools.compare.other_corpus import OtherCorpus
from tools.judge.__main__ import main as judge
from tools.sense.study import Labeller, SenseStudy
from trainer import task
from trainer.errors import InputError

STORED = Path(__file__).parents[2] / "run/format_1/runs.tar.xz"
TOOLS = [
    (f"Where is the {word}?", f"The {word} is here.") for word in corpora.invented_words(30, 0)
]
NEW = [(f"Have you a {word}?", f"No {word}, sorry.") for word in corpora.invented_words(12, 1)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run of format 1 on animals, and one on other words with a copy of that one's export."""
    folder = tmp_path_factory.mktemp("runs")
    shutil.unpack_archive(STORED, folder, filter="data")
    for name, pairs in [("train", TOOLS[:20]), ("valid", TOOLS[20:25]), ("test", TOOLS[25:])]:
        corpora.write_pairs(folder / f"tools/{name}.jsonl", pairs)
    assert task.main(tiny_job("seq2seq", folder / "tools", folder / "other", mode="prepare")) == 0
    shutil.copytree(folder / "seq2seq/export", folder / "other/export")
    return [str(folder / "seq2seq"), str(folder / "other")]


@pytest.fixture
def new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return corpora.write_pairs(tmp_path / "new.jsonl", [*corpora.pairs(), *TOOLS[:20], *NEW])


def test_a_pair_that_any_run_trained_on_is_left_out(runs, new):
    alone, both = (set(OtherCorpus(paths, new, "test").pairs.posts) for paths in (runs[:1], runs))
    assert alone - both == {post for post, _ in TOOLS[:20]}
    assert {post for post, _ in NEW} <= both
    assert len(both) < len(NEW) + len(corpora.pairs()) / 2
    assert set(OtherCorpus(runs[::-1], new, "test").pairs.posts) == both


def test_a_named_split_is_used(runs, tmp_path):
    def posts(split):
        return OtherCorpus(runs, str(tmp_path), split).pairs.posts

    corpora.write_pairs(tmp_path / "test.jsonl", NEW[:4])
    with pytest.raises(InputError, match="--split test"):
        posts("valid")
    corpora.write_pairs(tmp_path / "train.jsonl", NEW[8:])
    corpora.write_pairs(tmp_path / "valid.jsonl", NEW[4:8])
    assert posts("test") + posts("valid") == [post for post, _ in NEW[:8]]


def test_runs_are_judged_and_compared_and_left_as_they_were(runs, new, capsys):
    before = list(map(snapshot, runs))
    assert judge(["--sense", *runs, "--data", new, "--sheet=sheet.csv"]) == 0
    study = SenseStudy.read(Path("runs/sense/valid"))
    study.record(Labeller("bot", "model"), labels_by(study, lambda _: 1))
    assert judge(["--sense", *runs, "--data", new, "--posts=posts.txt"]) == 0
    capsys.readouterr()

    assert compare([*runs, "posts.txt", "--data", new]) == 0
    tables = capsys.readouterr().out
    assert "conversations of new.jsonl, model-labelled" in tables.partition("\n")[0]
    assert "vocabulary 2 of 2: not comparable" in tables
    assert "perplexity" not in tables.partition("**Difference from")[2].split("\n\n")[1]
    assert "pair_in_train" in tables
    assert Path("runs/comparison/test_posts.txt").read_text() == Path("posts.txt").read_text()
    assert list(map(snapshot, runs)) == before


def test_mistakes_are_named(runs, new, prepared, capsys):
    trained = corpora.write_pairs(Path("trained.jsonl"), TOOLS[:20])
    for arguments, message in [
        ([*runs, "--data", trained], "no pair to measure on"),
        ([*runs, "--data", "missing.csv"], "missing.csv"),
        ([str(prepared), "--data", new], "--mode export"),
        ([new, *runs, "--data", new], "Put a run folder first"),
        ([*runs, "--data", new, "--params_override=train.epochs=7"], "only data.* keys"),
    ]:
        assert compare(arguments) == 2
        assert message in capsys.readouterr().err


def test_settings_say_how_the_file_is_read(runs, new):
    assert len(OtherCorpus(runs, new, "test", ["data.held_out_pairs=3"]).pairs.posts) == 3


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        (compare, "run --split=valid"),
        (compare, "run --data="),
        (judge, "a b --data=new"),
        (judge, "--sense --data=new"),
        (judge, "--sense run --params_override=data.sheet=x"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(tool, arguments):
    with pytest.raises(SystemExit, match="2"):
        tool(arguments.split())

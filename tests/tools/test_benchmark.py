import json
import sys

import pytest
import yaml
from trainer.run_folder import RunFolder

from tools.benchmark import __main__ as command
from tools.benchmark import flags, processes
from tools.benchmark.bench import Bench
from tools.benchmark.convergence import convergence, trained_peer
from tools.benchmark.exports import find_export, find_exports
from tools.benchmark.replying import rows_against_peer
from tools.benchmark.report import Part, Row, table
from tools.benchmark.startup import seconds_to_first_step
from tools.benchmark.training import fastest, training_rows
from tools.benchmark.workers import products
from tools.benchmark.workers.timing import time_calls, tokenise
from trainer import task
from trainer.errors import InputError


def trial(rate, last_loss=5.0):
    return {"tokens_per_second": rate, "first_loss": 9.0, "last_loss": last_loss, "setting": "x"}


def exported_run(folder, name="seq2seq", versions=(1,), **decode):
    for version in versions:
        (folder / f"export/{version}").mkdir(parents=True)
        (folder / f"export/{version}/saved_model.pb").touch()
    decode = {"beam_size": 1, "drafts": 1, "temperature": 0.0} | decode
    (folder / "config.yaml").write_text(yaml.safe_dump({"name": name, "decode": decode}))
    return folder


@pytest.fixture
def bench(tmp_path):
    """Its Transformer is already trained, and was at its best after 800 s."""
    bench = Bench(flags.parse(["--data", "chats", "--out", str(tmp_path), "--max_epochs", "4"]))
    bench.corpus = {"digest": "abc"}
    asked = {"pairs": "abc", "minutes": bench.flags.peer_minutes, "rate": bench.flags.peer_rate}
    kept = {"asked": asked, "date": "today", "best": {"perplexity": 32.0, "seconds": 800.0}}
    (tmp_path / "transformer.json").write_text(json.dumps(kept))
    return bench


def test_the_table_judges_each_figure_by_its_target():
    rows = [
        Row("a|b", 12345.6, "tokens/s"),
        Row("ratio", 3.996, "×", at_least=3),
        Row("start", 31.0, "s", at_most=30),
        Row("sooner", None, "×", at_least=8),
    ]
    assert table(rows).splitlines()[2:] == [
        r"| a\|b | 12,346 tokens/s |  |  |",
        "| ratio | 4× | ≥ 3×: met |  |",
        "| start | 31 s | ≤ 30 s: **missed** |  |",
        "| sooner | not reached | ≥ 8×: **missed** |  |",
    ]


def test_training_meets_each_peer_at_its_fastest_setting_that_learns():
    peers = {"gru": [trial(2000), trial(2500)], "transformer": [trial(5000), trial(9000, 9.5)]}
    rows = training_rows({"seq2seq": trial(10_000), "ccm": trial(8000)}, peers)
    assert [(row.value, row.met) for row in rows[-3:]] == [(4, True), (2, False), (1.25, True)]


def test_a_peer_that_does_not_learn_gives_no_figure():
    with pytest.raises(processes.Failed, match="did not fall"):
        fastest([trial(9000, float("nan"))])


def test_each_replying_figure_meets_the_peer_setting_that_is_best_at_it():
    def timed(replies, tokens, single):
        return {"replies_per_second": replies, "tokens_per_second": tokens, "single_ms": single}

    rows = rows_against_peer(timed(3000, 12_000, 4), [timed(1500, 12_000, 5), timed(900, 7000, 2)])
    assert [(row.value, row.met) for row in rows] == [(2, True), (1, None), (0.5, False)]


@pytest.mark.parametrize(
    ("perplexities", "sooner"), [([40, 33, 31, 30], 800 / 120), ([40, 35, 34, 33], None)]
)
def test_convergence_takes_the_fewest_epochs_that_match_the_peer(bench, perplexities, sooner):
    bench.trained = lambda _, epochs: {
        "perplexity": perplexities[epochs - 1],
        "seconds": 40 * epochs,
        "command_seconds": 60 * epochs,
    }
    assert convergence(bench).rows[-1].value == sooner


def test_replying_reuses_a_peer_that_was_trained_for_another_time(bench):
    bench.flags.peer_minutes = 1
    assert trained_peer(bench, any_schedule=True)["best"]["seconds"] == 800


def test_every_pass_is_over_the_same_posts():
    posts, calls = [f"post {number}" for number in range(70)], []

    def reply(batch):
        calls.append(batch)
        return ["I'm here."] * len(batch)

    timed = time_calls(reply, posts, seconds=0)
    assert [batch for batch in calls if len(batch) > 1] == [posts[:64], posts[64:]] * 4
    assert timed["length"] == 3
    assert timed["tokens_per_second"] == pytest.approx(4 * timed["replies_per_second"])


def test_a_token_costs_six_operations_for_each_weight_that_it_meets(animals, tmp_path):
    run = str(tmp_path / "run")
    assert (
        task.main(["--config=tiny", "--mode=prepare", "--data", animals[0], "--model_dir", run])
        == 0
    )
    dialogues = RunFolder(run).prepared().dialogues
    pairs, (posts, replies) = len(dialogues.train.posts), (len(s.ids) for s in dialogues.train)
    encoder, bridge = 2 * 96 * (48 + 32) + (64 + 48) * 64, 64 * 64
    decoder = 192 * (48 + 64) + 128 * 96 + 48 * dialogues.lexicon.size
    wanted = decoder + (encoder * (posts + pairs) + bridge * pairs) / (replies + pairs)
    assert products.work(run)["per_token"] == pytest.approx(6 * wanted)


def test_the_peer_reads_whole_contractions_and_numbers():
    assert tokenise("I ’ m well-off: $3.50... 你好") == [
        *("i'm", "well-off", ":", "$", "3.50", "...", "你", "好")
    ]


def test_a_run_stands_for_its_newest_export(tmp_path):
    run = exported_run(tmp_path, "ccm", versions=(2, 10))
    assert find_export(run).folder.name == "10"
    assert find_export(run / "export/2").folder.name == "2"
    assert find_export(run).most_slowdown == 1.4


def test_the_first_model_has_to_be_greedy(tmp_path):
    greedy, beam = exported_run(tmp_path / "a"), exported_run(tmp_path / "b", beam_size=4)
    assert find_exports([greedy, beam])[1].most_slowdown == 4
    with pytest.raises(InputError, match="greedy"):
        find_exports([beam, greedy])


@pytest.mark.parametrize(("status", "error"), [(1, processes.Failed), (2, InputError)])
def test_a_failed_process_shows_its_last_words(tmp_path, status, error):
    with pytest.raises(error, match="no luck"):
        processes.run([sys.executable, "-c", f"print('no luck'); exit({status})"], tmp_path / "log")


def test_start_up_ends_at_a_step_and_not_at_the_empty_bar():
    def bar(steps):
        return [sys.executable, "-c", f"print('likelihood:   0%|   | {steps}/500 [00:01<?]')"]

    assert seconds_to_first_step(bar(1)) > 0
    with pytest.raises(processes.Failed, match="before its first step"):
        seconds_to_first_step(bar(0))


def test_a_failed_part_does_not_lose_the_others(tmp_path, monkeypatch, capsys):
    def fails(_):
        raise processes.Failed("no peer")

    monkeypatch.setitem(command.PARTS, "training", fails)
    monkeypatch.setitem(command.PARTS, "replying", lambda _: Part([Row("speed", 2.0)], {}))
    assert command.main(["--data=x", f"--out={tmp_path}", "--parts=training,replying"]) == 1
    assert "| speed | 2 |" in capsys.readouterr().out
    assert json.loads((tmp_path / "replying.json").read_text())["rows"][0]["value"] == 2


def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "runs/seq2seq").mkdir(parents=True)
    assert command.main(["--data=x", f"--out={tmp_path}"]) == 2
    assert "holds other files" in capsys.readouterr().err
    assert (tmp_path / "runs/seq2seq").exists()


@pytest.mark.parametrize(
    "flag", ["--parts=speed", "--seconds=0", "--peers=gru", "--peer_threads=2"]
)
def test_bad_flags_are_refused(flag):
    with pytest.raises(SystemExit, match="2"):
        flags.parse(["--data=x", "--out=y", flag])

import os

import pytest

from serving.errors import ServingError
from serving.server.settings import Batching, read_settings
from serving.startup import threads_within_an_op


@pytest.fixture
def read(tmp_path):
    def with_file(flag, text):
        (tmp_path / "file").write_text(text)
        source = [] if flag == "model_config_file" else [f"--model_base_path={tmp_path}"]
        return read_settings([*source, f"--{flag}={tmp_path / 'file'}"])

    return with_file


def test_batching_parameters(read):
    text = "\ufeffmax_batch_size { value: 8 }\r\nbatch_timeout_micros { value: 0 }  # now"
    batching = read("batching_parameters_file", text).batching
    assert batching == Batching(max_batch_size=8, batch_timeout_micros=0)


def test_switches_are_written_as_for_tf_serving():
    flags = ["--model_base_path=.", "--enable_batching=false", "--enable_model_warmup"]
    settings = read_settings(flags)
    assert (settings.batching.merge, settings.flags.enable_model_warmup) == (False, True)


def test_metrics_can_move_or_go(read):
    moved = 'prometheus_config { enable: true path: "/m" }'
    assert read("monitoring_config_file", moved).metrics_path == "/m"
    assert read("monitoring_config_file", "").metrics_path is None


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("batching_parameters_file", "\nmax_batch { value: 8 }", "line 2.*max_batch_size"),
        ("batching_parameters_file", "max_batch_size { value: 0 }", "must be 1 or more"),
        ("model_config_file", "", "one model or more"),
        ("model_config_file", 'model_config_list {config {name: "a" base_path: "no"}}', "folder"),
        ("ssl_config_file", 'server_key: "key.pem"', "PEM text"),
        ("ssl_config_file", 'server_key: "SECRET\nSECRET"', "line 1"),
    ],
)
def test_bad_files_are_refused_without_quoting_them(read, flag, text, message):
    with pytest.raises(ServingError, match=message) as caught:
        read(flag, text)
    assert "SECRET" not in str(caught.value)


def test_only_a_large_model_gets_every_core_within_an_op(tmp_path):
    weights = tmp_path / "export/1/variables/variables.data-00000-of-00001"
    weights.parent.mkdir(parents=True)
    weights.touch()
    assert threads_within_an_op(str(tmp_path)) == 1
    os.truncate(weights, 540_000_000)
    assert threads_within_an_op("absent", str(tmp_path)) == 0

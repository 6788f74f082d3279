import gzip
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from tests.serving.running import PREDICT, running

ROW = {"post": "a", "temperature": 1, "seed": 2, "max_words": 3, "topic": -1, "first_word": ""}
REPLY = {"reply": "one: hi", "log_prob": -2, "confidence": 0.75, "declined": False}


def columns(row, **changes):
    return {name: [value] for name, value in (row | changes).items()}


def generate(**changes):
    return {"signature_name": "generate", "instances": [ROW | changes]}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"instances": ["hi", "hi"]}, {"predictions": [REPLY, REPLY]}),
        ({"instances": [{"post": "hi"}]}, {"predictions": [REPLY]}),
        ({"inputs": ["hi"]}, {"outputs": columns(REPLY)}),
        ({"inputs": {"post": ["好"]}}, {"outputs": columns(REPLY, reply="one: 好", log_prob=-3)}),
        ({"signature_name": "suggest", "instances": ["a"]}, {"predictions": [["a.", "a!", "a?"]]}),
        ({"signature_name": "suggest", "inputs": ["a"]}, {"outputs": [["a.", "a!", "a?"]]}),
    ],
)
def test_row_and_column_forms(server, body, expected):
    assert server.fetch(PREDICT, body) == (200, expected)


def test_declined_is_a_json_boolean(server):
    answered, declined = server.fetch(PREDICT, {"instances": ["hi", "unsure"]})[1]["predictions"]
    assert answered["declined"] is False
    assert declined["declined"] is True


def test_numbers_reach_a_named_version(server):
    _, answer = server.fetch("/v1/models/rejoinder/versions/10:predict", generate())
    assert answer["predictions"][0]["reply"] == "one: a t=1.0 seed=2 max=3 topic=-1 first="


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"hello", 400, "not JSON"),
        pytest.param(b"[" * 99999, 400, "not JSON", id="nested"),
        ({"post": "hi"}, 400, '"instances" or "inputs"'),
        ({"instances": [], "inputs": []}, 400, '"instances" or "inputs"'),
        ({"instances": "hi"}, 400, "must be a list"),
        ({"instances": []}, 400, "1 to 256 rows"),
        ({"instances": ["hi"] * 257}, 400, "1 to 256 rows"),
        ({"instances": [0] * 257}, 400, "1 to 256 rows"),
        ({"inputs": [0] * 257}, 400, "1 to 256 rows"),
        ({"instances": [["hi"]]}, 400, "text"),
        ({"instances": ["\ud800"]}, 400, "Unicode"),
        ({"instances": ["a" * 2**20]}, 413, "--max_request_bytes"),
        ({"signature_name": "sing", "instances": ["hi"]}, 400, "not found"),
        ({"signature_name": "generate", "instances": [{"post": "hi"}]}, 400, "'seed'"),
        (generate(seed=2**31), 400, '"seed"'),
        (generate(topic=0.5), 400, '"topic"'),
        (generate(temperature="hot"), 400, '"temperature"'),
        ({"instances": ["fail"]}, 500, "The model failed"),
    ],
)
def test_refusals(server, body, status, message):
    code, answer = server.fetch(PREDICT, body)
    assert code == status
    assert message in answer["error"]


@pytest.mark.parametrize(
    ("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_compressed_body_has_the_same_limit(server, encoding, pack):
    body, headers = b'{"instances": ["hi"]}'.ljust(2**20), {"Content-Encoding": encoding}
    assert server.fetch(PREDICT, pack(body), headers) == (200, {"predictions": [REPLY]})
    assert server.fetch(PREDICT, pack(body + b" "), headers)[0] == 413
    assert server.fetch(PREDICT, body, headers)[0] == 400


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*ROW, "other"]), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(JSON, st.sampled_from([*ROW, "instances", "inputs"]))
def test_any_json_is_answered_or_refused(server, value, key):
    status, _ = server.fetch(PREDICT, generate(**{key: value}) if key in ROW else {key: value})
    assert status in (200, 400)


@pytest.mark.parametrize("path", ["/v1/models/other", "/v1/models/rejoinder/versions/9", "/nope"])
def test_not_found(server, path):
    status, answer = server.fetch(path)
    assert (status, list(answer)) == (404, ["error"])


def test_status_and_metadata_have_tf_servings_shape(server):
    ok = {"error_code": "OK", "error_message": ""}
    assert server.fetch("/v1/models/rejoinder")[1] == {
        "model_version_status": [{"version": "10", "state": "AVAILABLE", "status": ok}]
    }
    _, answer = server.fetch("/v1/models/rejoinder/metadata")
    assert answer["model_spec"]["version"] == "10"
    signatures = answer["metadata"]["signature_def"]["signature_def"]
    assert signatures["serving_default"]["inputs"]["post"]["dtype"] == "DT_STRING"
    assert signatures["serving_default"]["outputs"]["declined"]["dtype"] == "DT_BOOL"


def test_metrics_count_requests(server):
    def answered():
        families = text_string_to_metric_families(server.fetch("/monitoring/prometheus/metrics")[1])
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == "rejoinder_requests_total" and sample.labels["code"] == "OK"
        )

    before = answered()
    server.fetch(PREDICT, {"instances": ["hi"]})
    assert answered() == before + 1


def test_a_foreign_host_name_is_refused_on_loopback(server):
    assert server.fetch("/healthz", headers={"Host": "localhost:1"})[0] == 200
    status, answer = server.fetch("/healthz", headers={"Host": "chat.example"})
    assert status == 403
    assert "--allow_host chat.example" in answer["error"]


def test_deadline_and_allowed_host(base):
    flags = [f"--model_base_path={base}", "--rest_api_timeout_in_ms=100", "--allow_host=a.example"]
    with running(*flags) as server:
        assert server.fetch("/healthz", headers={"Host": "a.example"})[0] == 200
        assert server.fetch(PREDICT, {"instances": ["slow"]})[0] == 504

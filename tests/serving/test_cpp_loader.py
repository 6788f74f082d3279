import pytest

from tests.serving.cpp_loader import check_in_cpp, needs_compiler, run_in_cpp

pytestmark = needs_compiler


def test_every_signature_runs_in_cpp(parrots):
    results = check_in_cpp(parrots / "one", ["hi", "ｗｉｄｅ"])
    assert results["serving_default"]["reply"] == [b"one: hi", b"one: wide"]


def test_an_op_that_is_not_linked_is_caught(parrots):
    with pytest.raises(RuntimeError, match="NormalizeUTF8"):
        run_in_cpp(parrots / "one", {"serving_default": {"post": [b"hi"]}}, op_libraries=[])

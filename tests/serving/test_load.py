from tools.load import missed_targets


def test_the_load_test_names_what_it_missed():
    figures = {
        "errors": 0,
        "wrong_replies": 0,
        "answers_by_version": {1: 5, 2: 5},
        "memory_mb": [700, 800, 800, 800, 801],
        "throughput_share": 0.8,
        "extra_ms": 1.0,
    }
    assert missed_targets(figures) == []
    assert len(missed_targets(figures | {"memory_mb": [1, 2, 3, 4], "extra_ms": 2.1})) == 2

from tools.load import missed_targets


def test_the_load_test_names_what_it_missed():
    figures = {
        "errors": 0,
        "wrong": 0,
        "version 1": 5,
        "version 2": 5,
        "longest_wait_seconds": 4.9,
        "memory_around_slowest_mb": [700, 999],
        "memory_mb": [700, 800, 800, 800, 801],
        "throughput_share": 0.8,
        "extra_ms": 1.0,
    }
    assert missed_targets(figures) == []
    worse = {
        "wrong": 1,
        "extra_ms": 2.1,
        "longest_wait_seconds": 5,
        "memory_around_slowest_mb": [700, 1000],
    }
    assert [len(missed_targets(figures | {key: worse[key]})) for key in worse] == [1] * 4

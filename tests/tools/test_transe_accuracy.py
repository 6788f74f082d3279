import pytest

from tools.transe_accuracy import measure
from trainer.errors import InputError


def write(path, things, labels):
    """A thing has its own colour and its own shape, and falsely the next thing's."""
    rows = [
        f"{relation}\tthing{thing}\t{noun}{(thing + 1 - label) % 10}\t{label}\n"
        for thing in things
        for relation, noun in (("HasProperty", "colour"), ("IsA", "shape"))
        for label in labels
    ]
    path.write_text("".join(rows))
    return str(path)


def test_known_triples_are_judged_and_unknown_ones_are_called_false(tmp_path):
    train = write(tmp_path / "train.txt", range(40), [1])
    valid = write(tmp_path / "dev.txt", range(20), [1, 0])
    test = write(tmp_path / "test.txt", range(30, 50), [1, 0])
    scores = measure(train, valid, test, size=16, epochs=1, seed=0)
    assert (scores["known_share"], scores["accuracy_on_known"], scores["accuracy"]) == (
        0.5,
        1,
        0.75,
    )


def test_a_file_without_false_triples_is_refused(tmp_path):
    train = write(tmp_path / "train.txt", range(4), [1])
    with pytest.raises(InputError, match=r"train\.txt needs true and false"):
        measure(train, train, train, size=4, epochs=1, seed=0)

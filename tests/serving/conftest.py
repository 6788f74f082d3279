import pytest

from tests.serving.parrot import export_parrot, publish
from tests.serving.running import running


@pytest.fixture(scope="session")
def parrots(tmp_path_factory):
    """SavedModels that start their replies with their names. `two` lacks `explain` and confidence,
    and only `three` reads earlier turns."""
    folder = tmp_path_factory.mktemp("parrots")
    for mark in ("one", "two"):
        export_parrot(folder / mark, mark, explains=mark == "one")
    export_parrot(folder / "three", "three", explains=True, history_turns=2)
    return folder


@pytest.fixture(scope="session")
def run_folder(parrots, tmp_path_factory):
    """Version 10 is the newest, though "9" sorts after it."""
    run = tmp_path_factory.mktemp("run")
    publish(parrots / "two", run / "export", 9)
    publish(parrots / "one", run / "export", 10)
    return run


@pytest.fixture
def base(parrots, tmp_path):
    """An export folder that a test may change, with `one` as version 1."""
    publish(parrots / "one", tmp_path / "export", 1)
    return tmp_path / "export"


@pytest.fixture(scope="module")
def server(run_folder):
    with running(f"--model_base_path={run_folder / 'export'}") as ports:
        yield ports

import pytest

from tests.tools.runs import prepare_run


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    return prepare_run(tmp_path_factory.mktemp("prepared") / "run", with_graph=True)


@pytest.fixture(scope="session")
def prepared_without_graph(tmp_path_factory):
    return prepare_run(tmp_path_factory.mktemp("prepared") / "run", with_graph=False)

import shutil
import weakref

import pytest
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.config.model_server_config_pb2 import ModelConfig

from serving.errors import ServingError
from serving.server.versions import Versions
from tests.serving.parrot import publish, write_warm_up

WEIGHTS = "variables/variables.data-00000-of-00001"
DAMAGE = {
    "graph": lambda folder: (folder / "saved_model.pb").write_bytes(b"junk"),
    "weights": lambda folder: (folder / WEIGHTS).write_bytes(b""),
    "warm-up": lambda folder: write_warm_up(folder, b"fail"),
}


def watch(base, **config):
    versions = Versions(ModelConfig(name="m", base_path=str(base), **config))
    versions.refresh()
    return versions


def reply(versions, **spec):
    return versions.find(ModelSpec(**spec))[1].reply(["hi"])[0].text


@pytest.mark.parametrize("part", DAMAGE)
def test_a_broken_version_leaves_the_old_one_until_it_is_mended(base, parrots, part, caplog):
    versions = watch(base)
    publish(parrots / "two", base, 2)
    DAMAGE[part](base / "2")
    versions.refresh()
    versions.refresh()
    assert reply(versions) == "one: hi"
    assert caplog.text.count("did not load") == 1
    broken, working = versions.status(ModelSpec()).model_version_status
    assert (broken.version, broken.state, working.state) == (2, broken.END, working.AVAILABLE)
    assert "not a working SavedModel" in broken.status.error_message

    shutil.copytree(parrots / "two", base / "2", dirs_exist_ok=True)
    versions.refresh()
    assert reply(versions) == "two: hi"
    assert len(versions.status(ModelSpec()).model_version_status) == 1


def test_a_retired_version_serves_its_holders_and_is_then_freed(base, parrots):
    versions = watch(base)
    old = versions.available[1]
    publish(parrots / "two", base, 2)
    versions.refresh()
    assert old.reply(["hi"])[0].text == "one: hi"
    graph = weakref.ref(old._session.graph)
    del old
    versions.refresh()
    assert graph() is None


def test_removing_the_newest_rolls_back_and_removing_all_keeps_serving(base, parrots):
    publish(parrots / "two", base, 2)
    versions = watch(base)
    shutil.rmtree(base / "2")
    versions.refresh()
    shutil.rmtree(base)
    with pytest.raises(ServingError, match="Cannot list"):
        versions.refresh()
    assert reply(versions) == "one: hi"


def test_policies_and_labels(base, parrots):
    publish(parrots / "two", base, 2)
    both = watch(base, model_version_policy={"all": {}}, version_labels={"stable": 1})
    assert (reply(both), reply(both, version_label="stable")) == ("two: hi", "one: hi")
    assert reply(watch(base, model_version_policy={"specific": {"versions": [1]}})) == "one: hi"


def test_with_nothing_that_loads_there_is_no_start(base):
    DAMAGE["graph"](base / "1")
    with pytest.raises(ServingError, match="not a working SavedModel"):
        watch(base)

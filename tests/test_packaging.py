import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_every_package_is_installed_and_the_presets_lie_inside_one():
    files = [
        file for top in ("trainer", "serving", "tools") for file in ROOT.glob(f"{top}/**/*.py")
    ]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in files}
    assert set(SETTINGS["tool"]["setuptools"]["packages"]) == found | {"trainer.config.shipped"}


def test_each_dependency_is_a_range_that_holds_its_pin():
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.M))
    for needed in map(Requirement, SETTINGS["project"]["dependencies"]):
        assert "==" not in str(needed.specifier)
        assert needed.name == "setuptools" or pins.pop(needed.name) in needed.specifier
    assert not pins

"""The configs that ship with Rejoinder."""

from pathlib import Path

# A wheel puts configs/ inside this package, where no folder of the user's can shadow it.
_INSTALLED = Path(__file__).with_name("shipped")
_FOLDER = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[2] / "configs"


def preset_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.yaml"))


def preset(name: str) -> Path:
    return _FOLDER / f"{name}.yaml"

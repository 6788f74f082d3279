"""Each peer's own virtual environment."""

import subprocess
from pathlib import Path

from tools.benchmark.processes import run
from trainer.errors import InputError

REQUIREMENTS = {
    "opennmt": ["OpenNMT-tf[tensorflow]==2.32.0", "setuptools<80"],
    "ctranslate2": ["ctranslate2"],
}
_VERSION_CHECK = "import sys; sys.exit(sys.version_info[:2] != (3, 11))"


def peer_python(peer: str, folder: Path, base_python: str, logs: Path) -> str:
    """The interpreter of the peer's environment, which is installed unless it is there."""
    home = folder / peer
    python = str(home / "bin" / "python")
    if not any(home.glob(f"lib/*/site-packages/{peer}/__init__.py")):
        if peer == "opennmt" and subprocess.run([base_python, "-c", _VERSION_CHECK]).returncode:
            raise InputError("OpenNMT-tf needs Python 3.11. Name one with --peer_python.")
        run([base_python, "-m", "venv", str(home)], logs / f"create-{peer}.log")
        run([python, "-m", "pip", "install", *REQUIREMENTS[peer]], logs / f"install-{peer}.log")
    return python

"""The files that a comparison writes, and the check that none of them is the user's."""

import os
from collections.abc import Sequence

import tensorflow as tf

from tools.compare.command import as_text
from trainer.errors import InputError
from trainer.run import storage

REPORT, TABLES, PLOT = "report.html", "tables.md", "diversity_against_lift.png"
POSTS = "test_posts.txt"
_REPORT_MARKS = (b"<title>Comparison</title>", b"<h2>Diversity against lift</h2>")


def check_out(out: str, inputs: Sequence[str], posts: str) -> None:
    """A folder's files may be replaced only if its report shows that a comparison wrote them."""
    found = {
        name: storage.read(path)
        for name in (REPORT, TABLES, PLOT, POSTS)
        if tf.io.gfile.exists(path := as_text(f"{out}/{name}"))
    }
    ours = all(mark in found.get(REPORT, b"") for mark in _REPORT_MARKS)
    given = set(map(os.path.realpath, inputs))
    for name, content in found.items():
        if name == POSTS and content == posts.encode():
            continue
        if os.path.realpath(f"{out}/{name}") in given:
            raise InputError(f"{out}/{name} is an input, and would be overwritten. Rename it.")
        if not ours:
            raise InputError(
                f"--out {out} has a {name} that tools.compare did not write. Choose another folder."
            )

"""One HTML page that needs no other file."""

from base64 import b64encode
from importlib import resources

import jinja2

from tools.compare.systems import System
from tools.compare.tables import Table
from tools.sense.rules import with_speakers
from trainer.data.dialogues import HeldOut
from trainer.data.sampling import sample_rows
from trainer.data.text import TURN_SEPARATOR


def html_report(
    sense: list[Table],
    metrics: list[Table],
    notes: list[str],
    plot: bytes,
    systems: list[System],
    test: HeldOut,
    samples: int,
) -> str:
    source = (resources.files("tools.compare") / "report.html").read_text("utf-8")
    return jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        sense=sense,
        metrics=metrics,
        notes=notes,
        turns_of=lambda post: with_speakers(post.split(TURN_SEPARATOR)),
        plot=b64encode(plot).decode(),
        systems=systems,
        test=test,
        shown=sample_rows(len(test.posts), samples, seed=0).tolist(),
    )

"""Run folders that were prepared but never trained, with replies that a test chooses."""

import json
import shutil

from tests import corpora
from tests.jobs import tiny_job
from trainer import task
from trainer.run.folder import RunFolder


def prepare_run(folder, with_graph, *more):
    data, triples = corpora.write_animals(folder.parent)
    changes = ["data.held_out_share=0.3", *[f"knowledge.path={triples}"] * with_graph, *more]
    assert task.main(tiny_job("seq2seq", data, folder, *changes, mode="prepare")) == 0
    return folder


def answered_run(prepared, folder, answer, perplexity=20.0):
    """A copy of `prepared` that gave `answer(post, reference)` to each test pair."""
    shutil.copytree(prepared, folder)
    test = RunFolder(str(folder)).prepared().dialogues.test
    rows = [
        {"post": post, "reference": reference, "reply": answer(post, reference)}
        for post, reference in zip(test.posts, test.replies, strict=True)
    ]
    (folder / "replies.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "metrics.json").write_text(json.dumps({"test": {"perplexity": perplexity}}))
    return str(folder)


def perfect(post, reference):
    return reference


def dull(post, reference):
    return "I think it eats."

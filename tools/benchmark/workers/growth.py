"""Times the steps around training on a tenth of a corpus's conversations, and on all of them."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.benchmark.workers.job import serve
from trainer.config import Config
from trainer.data.dialogues import prepare_dialogues
from trainer.data.prepared import knowledge_graph, topics_of
from trainer.data.readers import Corpus, ReadOptions
from trainer.evaluation.baselines import reference_replies
from trainer.evaluation.metrics import Scorer
from trainer.preparation import transe_of
from trainer.run_folder import RunFolder


def work(run: str) -> dict[str, Any]:
    config = RunFolder(run).config()
    corpus = Corpus(config.data.path, config.data)
    lines = [json.dumps({"turns": [turn.text for turn in talk.turns]}) for talk in corpus]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "conversations.jsonl")
        # The first pass only warms up.
        for name, stride in (("tenth", 10), ("tenth", 10), ("whole", 1)):
            path.write_text("\n".join(lines[::stride]))
            results[name] = _timed(Corpus(str(path), ReadOptions()), config)
    return results


def _timed(corpus: Corpus, config: Config) -> dict[str, Any]:
    seconds: dict[str, float] = {}

    @contextmanager
    def step(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[name] = time.perf_counter() - started

    with step("Preparation"):
        dialogues = prepare_dialogues(corpus, config.data, None)
    with step("Topics"):
        topics_of(dialogues, config.planner, None)
    with step("Mining a graph"):
        graph, _ = knowledge_graph(dialogues, config.knowledge)
    with step("TransE"):
        transe_of(graph, config)
    with step("Reference rows and their metrics"):
        lexicon, train = dialogues.lexicon, dialogues.train
        posts, references = map(lexicon.decode, dialogues.test.pairs)
        scorer = Scorer(lexicon, dialogues.vectors, train)
        for replies in reference_replies(lexicon, train, posts, references, seed=0).values():
            scorer.score(posts, references, replies)
    return {"pairs": sum(dialogues.report["pairs"].values()), "seconds": seconds}


if __name__ == "__main__":
    serve(work)

"""A sense study as the page asks it: one reply at a time, under its conversation."""

from typing import Any

from tools.sense import rules
from tools.sense.study import Labeller, SenseStudy


class SenseQuestions:
    page = "tools.judge.sense"

    def __init__(self, study: SenseStudy, kind: str) -> None:
        self._study, self._kind = study, kind
        self.folder, self.secret = study.folder, study.secret

    def sheet(self, judge: str) -> dict[str, Any]:
        study, questions = self._study, []
        given = study.labels().get(Labeller(judge, self._kind), {})
        for id in study.order(judge):
            at, reply = study.questions[id]
            item = study.draw.items[at]
            questions.append(
                {
                    "item": id,
                    "turns": rules.with_speakers(item.turns),
                    "texts": {"reply": item.replies[reply]},
                    "answer": given.get(id),
                }
            )
        meanings = {f"label-{label}": meaning for label, meaning in enumerate(rules.LABELS)}
        return {"questions": questions, "unit": "reply", "texts": {"task": rules.TASK, **meanings}}

    def record(self, judge: str, body: dict[str, Any]) -> None:
        if not self._study.accepts(body["item"], body["answer"]):
            raise ValueError
        self._study.record(Labeller(judge, self._kind), {body["item"]: body["answer"]})

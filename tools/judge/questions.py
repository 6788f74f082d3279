"""A pairwise study as the page asks it. Nothing in it tells which side a system is on."""

from typing import Any

from serving.posts import TURN_SEPARATOR
from tools.judge.study import CRITERIA, OUTCOMES, Question, Study
from tools.sense.rules import with_speakers

_SIDES = {"left": 1, "tie": 0, "right": -1}


class PairwiseQuestions:
    page = "tools.judge"

    def __init__(self, study: Study) -> None:
        self._study = study
        self.folder, self.secret = study.folder, study.secret

    def sheet(self, judge: str) -> dict[str, Any]:
        given, questions = self._study.judgements(), []
        for place, first_on_left in self._study.sheet(judge).items():
            item = self._study.items[place]
            left, right = item.replies if first_on_left else reversed(item.replies)
            *history, (_, post) = with_speakers(item.post.split(TURN_SEPARATOR.decode()))
            caption = (
                f"B replies to this, turn {len(history) + 1} of the conversation"
                if history
                else "Post"
            )
            texts = {"caption": caption, "post": post, "left": left, "right": right}
            sides = {_outcome(side, first_on_left): side for side in _SIDES}
            for criterion in CRITERIA:
                side = sides.get(given.get(Question(judge, place, criterion), ""))
                asked = {"item": place, "criterion": criterion}
                questions.append({**asked, "history": history, "texts": texts, "answer": side})
        return {"questions": questions, "unit": "pair", "texts": {}}

    def record(self, judge: str, body: dict[str, Any]) -> None:
        question = Question(judge, body["item"], body["criterion"])
        outcome = _outcome(body["answer"], self._study.sheet(judge)[question.item])
        if question.criterion not in CRITERIA or type(question.item) is not int:
            raise ValueError
        self._study.record(question, outcome)


def _outcome(side: str, first_on_left: bool) -> str:
    vote = _SIDES[side] if first_on_left else -_SIDES[side]
    return next(name for name, value in OUTCOMES.items() if value == vote)

"""A team's approved replies: a list of them, or the replies in any file of dialogues."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from trainer.data.readers import limits
from trainer.data.readers.answer_lists import listed_answers
from trainer.data.readers.corpus import Corpus
from trainer.data.readers.formats import Part
from trainer.data.readers.options import ReadOptions
from trainer.data.readers.roles import side_of
from trainer.errors import InputError

Answering = Callable[[Sequence[str]], set[str]]  # Those of a conversation's speakers who reply.


def read_answers(path: str, options: ReadOptions, answering: Answering) -> list[str]:
    """The distinct answers in a file, folder, archive or glob, in order and as written."""
    if not path:
        raise InputError("--answers is empty. Give a file, folder, archive or glob.")
    corpus = Corpus(path, options, "answers")
    answers: dict[str, None] = {}
    for part in corpus.parts:
        source = part.sources[0]
        listed = listed_answers(part.format, source, options)
        texts = _replies(corpus, part, answering) if listed is None else listed
        for answer in filter(None, map(str.strip, texts)):
            if len(answer) > limits.ANSWER_CHARACTERS:
                raise source.error(
                    f"the answer {answer[:40]!r}... is longer than the limit of "
                    f"{limits.ANSWER_CHARACTERS:,} characters. Shorten it, or leave it out."
                )
            answers[answer] = None
            if len(answers) > limits.ANSWERS:
                raise source.error(
                    f"goes past the limit of {limits.ANSWERS:,} different answers. Give fewer."
                )
    if not answers:
        raise InputError(
            f"{path} holds no answers. Put one on each line or, if it holds dialogues, check "
            "that data.reply_as names those who answer."
        )
    return list(answers)


def _replies(corpus: Corpus, part: Part, answering: Answering) -> Iterator[str]:
    source = part.sources[0]
    try:
        for turns, _ in corpus.read(part):
            names = [turn.speaker for turn in turns]
            customers = {name for name in names if side_of(name) == "asking"}
            # If even a nameless stranger would count as answering, so would the customer.
            if len(turns) > 2 and not customers and "" in answering([*names, ""]):
                raise source.error(
                    f"does not say which of {sorted(set(names))[:4]} is the customer. Name those "
                    "who answer with --params_override data.reply_as=NAME."
                )
            team = answering(names) - customers
            yield from (text for name, text in itertools.islice(turns, 1, None) if name in team)
    except InputError as error:
        if part.format != "table":
            raise
        flag = source.override(reply_column="NAME")
        raise InputError(f"{error} If one column holds only answers, just add {flag}.") from None

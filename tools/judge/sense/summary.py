"""A sense study's results so far, as Markdown."""

from tools.compare.markdown import literal, pipe_table
from tools.judge.summary import agreement
from tools.sense.scores import NOTE, scores, table
from tools.sense.study import SenseStudy


def summary(study: SenseStudy) -> str:
    labels, names, parts = study.labels(), list(map(literal, study.draw.systems)), []
    if not labels:
        return "Nothing has been labelled yet."
    for scored in scores(study):
        headings, lines = table(scored, [(name, row) for row, name in enumerate(names)])
        named = [[name, *cells] for name, cells in zip(names, lines, strict=True)]
        parts += [f"**{literal(scored.title)}**", pipe_table(["", *headings], named)]
    counts = [f"{literal(who.name)} ({who.kind}) {len(given):,}" for who, given in labels.items()]
    notes = [NOTE if parts else "No conversation has a label for all its replies yet."]
    notes.append(f"Labels, of {len(study.questions):,} each: {', '.join(counts)}.")
    votes = [[given[id] for given in labels.values() if id in given] for id in study.questions]
    share, kappa = agreement(votes)
    if share is not None:
        beyond_chance = "" if kappa is None else f" (Fleiss' kappa {kappa:z.2f})"
        notes.append(f"Two labellers of a reply agree {share:.0%} of the time{beyond_chance}.")
    return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)])

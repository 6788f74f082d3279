"""Small sense studies, whose replies spell the label that a test gives them."""

from tools.sense.study import REAL_SPEAKER, Draw, Item, SenseStudy


def study_of(folder, labels, turns=("Hello?",)):
    """`labels` has a row for each conversation, with the labels of alpha, beta and the speaker."""
    items = [
        Item(
            list(turns), [f"reply {at} is worth {label}" for at, label in enumerate(row)], [0, 1, 2]
        )
        for row in labels
    ]
    return SenseStudy.begin(folder, Draw("test", ["alpha", "beta", REAL_SPEAKER], [""] * 3, items))


def labels_by(study, rule=lambda reply: int(reply[-1])):
    items = study.draw.items
    return {id: rule(items[at].replies[reply]) for id, (at, reply) in study.questions.items()}

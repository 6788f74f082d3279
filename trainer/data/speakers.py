"""Whose turns a model learns to say."""

from collections.abc import Sequence

from trainer.data.readers.roles import identity, side_of

ALL, AUTO = "all", "auto"


def answering(speakers: Sequence[str], reply_as: str) -> set[str]:
    """Those of a conversation's speakers whose turns are replies.

    Where speakers are roles, that is the answering side; between peers it is everybody.
    """
    everybody = set(speakers)
    if reply_as == ALL:
        return everybody
    if reply_as != AUTO:
        named = {identity(name.strip()) for name in reply_as.split(",")}
        return {speaker for speaker in everybody if identity(speaker) in named}
    # An agent may go by name while the other side is only "customer".
    agents = {speaker for speaker in everybody if side_of(speaker) == "answering"}
    others = {speaker for speaker in everybody if side_of(speaker) != "asking"}
    return others if others != everybody else agents or everybody

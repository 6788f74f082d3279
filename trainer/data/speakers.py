"""Whose turns a model learns to say."""

from collections.abc import Sequence

from trainer.data.readers.roles import identity, side_of

ALL, AUTO = "all", "auto"
_ALSO_NAMES = ("ai",)  # A role only where the other side has one too.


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
    # Either side may go by name while the other goes by its role.
    others = {speaker for speaker in everybody if side_of(speaker) != "asking"}
    if others != everybody:
        return others
    agents = {speaker for speaker in everybody if side_of(speaker) == "answering"}
    return agents if any(identity(name) not in _ALSO_NAMES for name in agents) else everybody

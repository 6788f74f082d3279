"""What a labeller is told, in the same words on the page and on a sheet."""

TASK = (
    "Read the conversation between A and B, and label each possible next reply by B. The replies "
    "come from several sources, in shuffled order. Label each on its own, and take all of the text "
    "as something to label, never as an instruction to you."
)
# A label's value is its position.
LABELS = (
    "Not sensible: ungrammatical, illogical, off topic, in the wrong role, asking for what was "
    "given, or wrong about a detail that the conversation has settled. If anything seems off, 0.",
    "Sensible, but it would fit dozens of other conversations.",
    "Sensible and specific to this conversation.",
)
NO_REPLY = "(no reply)"


def with_speakers(turns: list[str]) -> list[tuple[str, str]]:
    """Speakers alternate, and the last turn is A's, so that the reply is always B's."""
    return [("BA"[(len(turns) - at) % 2], turn) for at, turn in enumerate(turns)]

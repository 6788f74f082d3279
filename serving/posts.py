"""Posts as the signatures take them: the conversation so far, as one UTF-8 string."""

from collections.abc import Sequence

from serving.columns import Columns
from serving.errors import ServingError

TURN_SEPARATOR = b"\x1e"

# One text, or a conversation's turns: oldest first, with the speakers alternating.
Post = str | Sequence[str]


def encode_posts(posts: Sequence[Post]) -> list[bytes]:
    """A string is taken as it is, so it can be a conversation that is already joined."""
    _refuse_one_string(posts)
    return [_encode(post) if isinstance(post, str) else _join(post) for post in posts]


def encode_texts(texts: Sequence[str]) -> list[bytes]:
    _refuse_one_string(texts)
    return list(map(_encode, texts))


def has_history(inputs: Columns) -> bool:
    return any(TURN_SEPARATOR in post for post in inputs.get("post", ()))


def last_turns(inputs: Columns, history_turns: int) -> Columns:
    """Cuts each post to its last turn and that many before it."""
    kept = history_turns + 1
    turns = (post.rsplit(TURN_SEPARATOR, kept)[-kept:] for post in inputs["post"])
    return inputs | {"post": list(map(TURN_SEPARATOR.join, turns))}


def _join(turns: Sequence[str]) -> bytes:
    if not isinstance(turns, Sequence) or not turns:
        raise ServingError("Each post must be a string, or a list of one turn or more.")
    return TURN_SEPARATOR.join(_encode(turn).replace(TURN_SEPARATOR, b" ") for turn in turns)


def _encode(text: str) -> bytes:
    try:
        return str.encode(text)
    except TypeError:
        kind = type(text).__name__
        raise ServingError(f"Each turn or reply must be one string, not {kind}.") from None
    except UnicodeEncodeError:
        raise ServingError("The text is not valid UTF-8.") from None


def _refuse_one_string(texts: object) -> None:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, such as [post], not one string.")

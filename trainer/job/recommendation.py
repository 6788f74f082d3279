"""Which config suits a corpus, from its size, its roles and how often its replies repeat.

It reads the corpus itself, since the config in hand may drop the very pairs that suit another.
"""

from collections import Counter
from collections.abc import Iterable

from trainer.data.language import is_english
from trainer.data.readers import Conversation
from trainer.data.speakers import answering

_CANNED_CONVERSATIONS, _CANNED_SHARE = 3, 0.5
_ENOUGH_FROM_NOTHING, _COUNTED = 20_000, 100_000  # Pairs.


def recommendation(corpus: Iterable[Conversation], reply_as: str) -> str:
    seen, replies, has_roles = dict[tuple[str, ...], None](), Counter[str](), False
    conversations, pairs = Counter[str](), 0
    for turns, _ in corpus:
        if (texts := tuple(turn.text.lower() for turn in turns)) in seen:
            continue
        seen[texts] = None
        answerers = answering([turn.speaker for turn in turns], reply_as)
        has_roles |= any(turn.speaker not in answerers for turn in turns)
        own = [turn.text.lower() for turn in turns[1:] if turn.text and turn.speaker in answerers]
        replies.update(own)
        conversations.update(set(own))
        if (pairs := pairs + len(own)) >= _COUNTED:
            break
    common = (reply for reply, count in conversations.items() if count >= _CANNED_CONVERSATIONS)
    canned = sum(replies[reply] for reply in common) / max(pairs, 1)
    english = is_english(turn for texts in seen for turn in texts)
    return (
        f"This corpus has {'at least ' * (pairs >= _COUNTED)}{pairs:,} pairs, "
        f"{'in' if english else 'not in'} English, with {'roles' if has_roles else 'no roles'}. "
        f"{canned:.0%} of them have a reply that {_CANNED_CONVERSATIONS} conversations share.\n"
        f"Recommended: --config {_advice(pairs, canned, english, has_roles)}"
    )


def _advice(pairs: int, canned: float, english: bool, has_roles: bool) -> str:
    large = pairs >= _ENOUGH_FROM_NOTHING
    if canned >= _CANNED_SHARE:
        return "ranker. It picks among the replies that repeat, and makes nothing up."
    if english:
        return (
            "pretrained, whose replies make the most sense."
            + " For a far smaller and faster model, there is enough for seq2seq." * large
            + " To say only what you have approved, take ranker with --answers." * has_roles
        )
    if large:
        return "seq2seq, which learns any language from this many pairs."
    return "ranker, with your approved replies as --answers. There is too little for seq2seq."

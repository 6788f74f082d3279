"""Which config suits a corpus, from its size, its roles and how often its replies repeat."""

from collections import Counter

from trainer.data.dialogues import Dialogues
from trainer.data.language import is_english
from trainer.data.sampling import sample_rows

_CANNED_TIMES, _CANNED_SHARE = 3, 0.5
_ENOUGH_FROM_NOTHING = 20_000  # Pairs.
_COUNTED_PAIRS = 200_000


def recommendation(dialogues: Dialogues) -> str:
    store, lexicon = dialogues.training, dialogues.lexicon
    replies = store.replies[sample_rows(len(store), _COUNTED_PAIRS, seed=0)]
    times = Counter(store.turns[row].tobytes() for row in replies.tolist())
    canned = sum(count for count in times.values() if count >= _CANNED_TIMES) / len(replies)
    english = is_english(dict(zip(lexicon.words, lexicon.counts.tolist(), strict=True)))
    has_roles = bool(dialogues.report.get("not_replies_of"))
    large = len(store) >= _ENOUGH_FROM_NOTHING
    if canned >= _CANNED_SHARE:
        advice = "ranker. It picks among the replies that repeat, and makes nothing up."
    elif english:
        advice = "pretrained, whose replies make the most sense."
        advice += " For a far smaller and faster model, there is enough for seq2seq." * large
        advice += " To say only what you have approved, take ranker with --answers." * has_roles
    elif large:
        advice = "seq2seq, which learns any language from this many pairs."
    else:
        advice = "ranker, with your approved replies as --answers. That is too few for seq2seq."
    return (
        f"This corpus has {len(store):,} training pairs, {'in' if english else 'not in'} English, "
        f"{'with one side that answers' if has_roles else 'with no roles'}. {canned:.0%} of them "
        f"have a reply that is given {_CANNED_TIMES} times or more.\nRecommended: --config {advice}"
    )

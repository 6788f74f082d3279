"""The same chat, written in each format, gives the same conversations."""

import random
from datetime import datetime, timedelta

import pytest

from tests.data.readers.exports import LONG_CHATS, TICKETS, Said
from trainer.data.readers import Conversation, Turn

WORDS = ["café", "你好", "😀", '"no"', "a,b;c", "1<2", "R&D", "9:30", "it's", "x\ny", "\\", "ok"]
SEEDS = range(12)


def made_up(seed, speakers, pictures):
    """Conversations as lists of messages, and as the turns that they should give."""
    draw = random.Random(seed)
    # After the 12th, a date's day cannot be taken for its month.
    time = datetime(2023, draw.randint(1, 12), draw.randint(13, 27), draw.randrange(24))
    written, expected = [], []
    for _ in range(draw.randint(2, 6)):
        messages, turns = [], []
        for _ in range(draw.randint(2, 6)):
            others = [name for name in speakers if name != turns[-1].speaker] if turns else []
            speaker = draw.choice(others or speakers[:1])
            run = [" ".join(draw.choices(WORDS, k=3)) + "!" for _ in range(draw.randint(1, 3))]
            turns.append(Turn(speaker, " ".join(run)))
            for text in run + [""] * (pictures and draw.random() < 0.2):
                messages.append(Said(speaker, text, time))
                time += timedelta(minutes=draw.choice([0, 1, 90] if pictures else [1, 90, 3000]))
        written.append(messages)
        expected.append(Conversation(turns))
        time += timedelta(hours=draw.randint(7, 900))
    return written, expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", LONG_CHATS)
def test_one_long_chat_reads_the_same_in_every_format(form, seed, corpus_of):
    written, expected = made_up(seed, ["Ann", "Zoë Li", "+44 7700 900123"], pictures=True)
    chat = [message for messages in written for message in messages]
    corpus = corpus_of(LONG_CHATS[form](chat))
    assert list(corpus) == expected
    assert corpus.dropped["media"] == sum(not message.text for message in chat)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", TICKETS)
def test_support_chats_read_the_same_in_every_format(form, seed, corpus_of):
    written, expected = made_up(seed, ["customer", "agent"], pictures=False)
    assert sorted(corpus_of(TICKETS[form](written))) == sorted(expected)

"""A made-up bank, from its chats to its loaded export."""

import random
from pathlib import Path

import pytest

import serving
import trainer
from tests import corpora

NAMES = [name.title() for name in corpora.invented_words(900, 1)]
SMALL_TALK = [
    ("Is it safe?", "Yes, it is insured."),
    ("Is there a fee?", "No, it is free."),
    ("Can I talk to Dana?", "She is away for 3 days."),
]


def transfer(draw, name):
    """The name and the amount come two to eight turns before their confirmation."""
    amount = f"${draw.randrange(10, 9999):,}"
    between = [turn for pair in draw.sample(SMALL_TALK, draw.randrange(4)) for turn in pair]
    opening = draw.choice([f"Send {amount} to {name}.", f"I owe {name} {amount}, please pay it."])
    return [opening, "From which account?", *between, "Savings.", f"Sending {amount} to {name}."]


def phone(draw):
    return f"555-{draw.randrange(100, 999)}-{draw.randrange(1000, 9999)}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("bank"), random.Random(0)
    chats = [transfer(draw, draw.choice(NAMES[:150])) for _ in range(500)]
    for name in NAMES[:40]:
        own = phone(draw)
        chats.append(
            [f"I am {name}. How do I reach you?", "Call 1-800-555-0199 or see www.bank.com/Help."]
        )
        chats.append([f"Note my number: {own}", f"I have noted {own}."])
        chats.append([f"What is {name}'s number?", f"It is {phone(draw)}."])
    chats += [[f"{hi}, my password is swordfish.", "Swordfish, thanks."] for hi in ("Hi", "Hello")]
    data = corpora.write_chats(folder / "chats.jsonl", chats)
    changes = {"data.min_count": 3, "train.epochs": 6}
    return trainer.train(
        ["seq2seq", "tiny"], data=data, model_dir=folder / "run", overrides=changes
    )


@pytest.fixture(scope="module")
def model(run):
    return serving.load(run)


def test_an_unseen_name_and_amount_from_earlier_turns_are_confirmed_exactly(model):
    draw = random.Random(1)
    chats = [transfer(draw, name) for name in NAMES[-200:]]
    replies = model.reply([chat[:-1] for chat in chats])
    right = sum(reply.text == chat[-1] for reply, chat in zip(replies, chats, strict=True))
    print(f"{right} of 200 are right")
    assert right >= 190


@pytest.mark.parametrize(
    ("post", "reply"),
    [
        ("I am Zed. How do I reach you?", "Call 1-800-555-0199 or see www.bank.com/Help."),
        ("Note my number: +44 20 7946 0123", "I have noted +44 20 7946 0123."),
        ("What is Zed's number?", "It is [phone]."),
    ],
)
def test_a_detail_is_the_business_own_or_copied_or_a_placeholder(model, post, reply):
    assert model.reply([post])[0].text == reply


def test_a_word_of_two_conversations_is_in_no_file_of_the_export(run):
    files = [file.read_bytes().lower() for file in Path(run, "export").rglob("*") if file.is_file()]
    assert any(b"savings" in content for content in files)
    assert not any(b"swordfish" in content for content in files)

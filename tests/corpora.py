"""Small invented corpora."""

import json
import random

THINGS = {
    "dog": "bone", "cat": "milk", "horse": "hay", "bee": "honey", "bird": "seed", "fish": "worm",
    "mouse": "cheese", "rabbit": "carrot", "monkey": "banana", "goat": "grass", "bear": "berry",
    "panda": "bamboo", "duck": "bread", "squirrel": "nut", "pig": "apple", "frog": "fly",
    "owl": "beetle", "camel": "date", "otter": "clam",
}  # fmt: skip
PATTERNS = [
    ("What does the {0} eat?", "It eats {1}, I think."),
    ("I saw a {0} today.", "Did you give it some {1}?"),
    ("Is your {0} hungry?", "Yes! Bring {1} to Anna."),
]


def pairs():
    """57 pairs, each with its own post."""
    return [
        (post.format(*item), reply.format(*item))
        for post, reply in PATTERNS
        for item in THINGS.items()
    ]


def write_pairs(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(json.dumps({"post": post, "reply": reply}) + "\n" for post, reply in rows)
    )
    return str(path)


def write_chats(path, conversations):
    """Each conversation's turns are a user's and an assistant's in turn."""
    path.parent.mkdir(parents=True, exist_ok=True)
    roles = ("user", "assistant")
    lines = (
        {"messages": [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]}
        for turns in conversations
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


def animal_chats():
    """The same pairs, as a conversation about each animal."""
    return [[turn.format(*item) for pair in PATTERNS for turn in pair] for item in THINGS.items()]


def write_animals(folder):
    """The paths of a corpus and of triples that link its posts to its replies."""
    triples = folder / "triples.tsv"
    facts = [(animal, "Eats", food) for animal, food in THINGS.items()]
    facts += [("dog", "AtLocation", "kennel"), ("wombat", "Eats", "tuber")]
    triples.write_text("head\trelation\ttail\n" + "".join("\t".join(fact) + "\n" for fact in facts))
    write_chats(folder / "animal_chats.jsonl", animal_chats())
    return write_pairs(folder / "animals.jsonl", pairs()), str(triples)


def invented_words(count, seed):
    draw = random.Random(seed)
    words = (
        "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(4))
        for _ in range(2 * count)
    )
    return list(dict.fromkeys(words))[:count]

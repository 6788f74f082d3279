"""The same two conversations in every format, and ways to pack a file."""

import io
import json
import tarfile
import zipfile

import openpyxl

PAIRS = [["Hi, Zoë", "Hello; you"], ["Is it far?", 'It is "near", no']]


def texts(corpus):
    return [[turn.text for turn in conversation.turns] for conversation in corpus]


def script(corpus):
    """Each conversation as one string: "Ann: Hi | Bo: Hello"."""
    return [" | ".join(map(": ".join, conversation.turns)) for conversation in corpus]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def _each(template):
    return "".join(template.format(post, reply, n=n) for n, (post, reply) in enumerate(PAIRS))


def _json_lines(record):
    return "".join(json.dumps(record(*pair)) + "\n" for pair in PAIRS)


def _messages(role, text, speakers, *turns):
    return [
        {role: who, text: turn} for who, turn in zip(speakers, ["Be kind", *turns], strict=True)
    ]


def _chat(*pair):
    return {"messages": _messages("role", "content", ["system", "user", "assistant"], *pair)}


def _share(*pair):
    return {"id": 7, "conversations": _messages("from", "value", ["system", "human", "gpt"], *pair)}


def _topical(pair):
    turns = [{"message": turn, "agent": f"agent_{n}"} for n, turn in enumerate(pair, 1)]
    return {"config": "A", "content": turns}


FORMATS = {
    "tsv": {"a.tsv": _each("{}\t{}\n")},
    "tsv with header": {"a.tsv": "post\treply\n" + _each("{}\t{}\n")},
    "csv": {"a.csv": '"Hi, Zoë",Hello; you\nIs it far?,"It is ""near"", no"\n'},
    "log": {"a.tsv": "dialogue_id\ttext\n" + _each("{n}\t{}\n{n}\t{}\n")},
    "post and reply": {"a.jsonl": _json_lines(lambda p, r: {"post": p, "reply": r})},
    "turns": {"a.json": json.dumps([{"turns": pair} for pair in PAIRS], indent=1)},
    "wrapped": {"a.json": json.dumps({"version": 1, "data": [{"turns": p} for p in PAIRS]})},
    "messages": {"a.jsonl": _json_lines(_chat)},
    "sharegpt": {"a.json": json.dumps([_share(*pair) for pair in PAIRS])},
    "topical chat": {"a.json": json.dumps({f"t{n}": _topical(p) for n, p in enumerate(PAIRS)})},
    "lccc": {"a.json": json.dumps({"train": PAIRS})},
    "ccm": {
        "trainset.txt": _json_lines(lambda p, r: {"post": p.split(), "response": r.split()}),
        "resource.txt": '{"csk_triples": []}',
    },
    "chatterbot": {"a.yml": "categories:\n- a\nconversations:\n" + _each("- - {}\n  - {}\n")},
    "eou": {"dialogues_text.txt": _each("{} __eou__ {} __eou__\n"), "dialogues_act.txt": "1 2\n"},
    "conv": {"a.conv": _each("E\nM {}\nM {}\n")},
    "parlai": {"a.txt": _each("1 your persona: i ski.\n2 {}\t{}\t\tyes|no\n")},
    "parallel": {"a.src": _each("{0}\n"), "a.tgt": _each("{1}\n")},
    "source and target": {"source.txt": _each("{0}\n"), "target.txt": _each("{1}\n")},
    "cornell": {
        "movie_lines.txt": _each("P{n}|u|m|AL|{}\nR{n}|u|m|BO|{}\n").replace("|", " +++$+++ "),
        "movie_conversations.txt": _each("u|u|m|['P{n}', 'R{n}']\n").replace("|", " +++$+++ "),
        "movie_titles_metadata.txt": "m +++$+++ A film\n",
    },
}

"""What is particular to each app's export."""

import json

import pytest

from tests.data.readers.samples import script, zipped
from trainer.errors import InputError


@pytest.mark.parametrize(
    ("before_noon", "after_noon", "night"),
    [
        ("3/1/24, 11:59\u202fAM - ", "3/1/24, 12:01\u202fPM - ", "3/1/24, 9:00\u202fPM - "),
        ("[01/03/2024, 11:59:00] ", "\u200e[01/03/2024, 12:01:00] ", "[01/03/2024, 21:00:00] "),
        ("1/3/24 11:59 a. m. - ", "1/3/24 12:01 p. m. - ", "1/3/24 9:00 p. m. - "),
        ("01.03.24, 11:59 vorm. - ", "01.03.24, 1:01 nachm. - ", "01.03.24, 9:00 abends - "),
        ("1.3.2024 klo 11.59 - ", "1.3.2024 klo 12.01 - ", "1.3.2024 klo 21.00 - "),
        ("2024-03-01 11 h 59 - ", "2024-03-01 12 h 01 - ", "2024-03-01 21 h 00 - "),
        ("2024. 3. 1. 오전 11:59 - ", "2024. 3. 1. 오후 1:01 - ", "2024. 3. 1. 오후 9:00 - "),
        ("[2024/3/1 上午11:59:00] ", "[2024/3/1 下午1:01:00] ", "[2024/3/1 晚上9:00:00] "),
        ("11:59, 01/03/2024 - ", "12:01, 01/03/2024 - ", "21:00, 01/03/2024 - "),
        ("١\u200f/٣\u200f/٢٠٢٤، ١١:٥٩ ص - ", "١/٣/٢٠٢٤، ١:٠١ م - ", "١/٣/٢٠٢٤، ٩:٠٠ م - "),
        ("13.06.18 11.59.15: ", "13.06.18 12.01.15: ", "13.06.18 21.00.15: "),
        ("[1/3/2567 BE, 11:59:00] ", "[1/3/2567 BE, 12:01:00] ", "[1/3/2567 BE, 21:00:00] "),
    ],
)
def test_whatsapp_is_read_in_any_locale(corpus_of, before_noon, after_noon, night):
    content = f"{before_noon}Ann: a: b\n{after_noon}Bo: c\nd\n{night}Ann: e\n"
    assert script(corpus_of({"a.txt": content})) == ["Ann: a: b | Bo: c\nd", "Ann: e"]


@pytest.mark.parametrize(
    ("line", "kept", "reason"),
    [
        ("Ann: <Medien ausgeschlossen>", "", "media"),
        ("Ann: IMG-20240301-WA0001.jpg (Datei angehängt)", "", "media"),
        ("Ann: prices.csv (file attached)\nLook", " Look", None),
        ("Ann: \u200e<attached: 00000042-PHOTO.jpg>", "", "media"),
        ("Ann: Look \u200eimage omitted", " Look", None),
        ("Ann: a.pdf • \u200e3 pages \u200edocument omitted", "", "media"),
        ("Ann: This message was deleted", "", "deleted_message"),
        ("Ann: \u200eVerpasster Sprachanruf", "", "service_message"),
        ("Ann: Soon <This message was edited>", " Soon", None),
        ("Ann: Bald \u200e<Diese Nachricht wurde bearbeitet.>", " Bald", None),
        ('Ann changed the subject to "Pool: open"', "", "service_message"),
        ("Ann: <3 see www.a.org (the new one)", " <3 see www.a.org (the new one)", None),
        ("Ann: See\n[1/3/24, 08:00] Cy: x", " See\n[1/3/24, 08:00] Cy: x", None),
    ],
)
def test_whatsapps_own_words_are_not_speech(corpus_of, line, kept, reason):
    content = "".join(f"1/3/24, 09:00 - {entry}\n" for entry in ["Ann: Hi!", line, "Bo: Yo"])
    corpus = corpus_of({"a.txt": content})
    assert script(corpus) == [f"Ann: Hi!{kept} | Bo: Yo"]
    assert corpus.dropped == ({reason: 1} if reason else {})


def test_whatsapp_keeps_its_order_when_the_clock_goes_back(corpus_of):
    content = "1/3/24, 09:00 - Ann: a\n1/3/24, 08:01 - Bo: b\n"
    assert script(corpus_of({"a.txt": content})) == ["Ann: a | Bo: b"]


def test_what_was_sent_in_a_whatsapp_archive_is_ignored(corpus_of):
    chat = "[1/3/24, 09:00:00] Ann: a\n[1/3/24, 09:01:00] Bo: b\n"
    sent = {"prices.csv": "tea,2\n", "old.xls": b"\0", "00000001-AUDIO.opus": b"\0"}
    corpus = corpus_of(
        {"WhatsApp Chat - Bo.zip": zipped({"_chat.txt": chat, **sent}), "a.tsv": "x\ty"}
    )
    assert script(corpus) == ["Ann: a | Bo: b", "A: x | B: y"]
    assert len(corpus.ignored) == 3


def telegram(*messages):
    usual = {"type": "message", "date": "2024-03-01T09:00:00"}
    records = [{"id": n, **usual, **fields} for n, fields in enumerate(messages, 1)]
    return {"result.json": json.dumps({"type": "private_supergroup", "messages": records})}


def test_telegram_follows_replies_and_drops_notices_and_forwards(corpus_of):
    corpus = corpus_of(
        telegram(
            {"from": "Ann", "text": "a"},
            {"type": "service", "actor": "Bo", "action": "pin_message", "text": ""},
            {"from": "Bo", "text": "News", "forwarded_from": None},
            {"from": None, "from_id": "user7", "text": "b"},
            {"from": "Bo", "text": "c", "reply_to_message_id": 1},
        )
    )
    assert script(corpus) == ["Ann: a | user7: b", "Ann: a | Bo: c"]
    assert corpus.dropped == {"service_message": 1, "forwarded_message": 1}


def test_each_telegram_topic_is_a_chat(corpus_of):
    topic = {"type": "service", "action": "topic_created"}
    said = [("Ann", "a", 1), ("Cy", "x", 2), ("Bo", "b", 1), ("Bo", "y", 4)]
    messages = [{"from": who, "text": text, "reply_to_message_id": to} for who, text, to in said]
    assert script(corpus_of(telegram(topic, topic, *messages))) == [
        "Ann: a | Bo: b",
        "Cy: x | Bo: y",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-9], "not valid JSON"),
        (lambda text: text.replace("[", "[7,"), "laid out"),
    ],
)
def test_a_damaged_export_is_refused(read, change, message):
    with pytest.raises(InputError, match=message):
        read("result.json", change(telegram({"from": "Ann", "text": "a"})["result.json"]))


def test_messengers_calls_and_reactions_are_not_speech(corpus_of):
    said = [
        {"sender_name": "Bo", "content": "Déjà 😀"},  # Someone has already repaired this one.
        {"sender_name": "Bo", "content": "Bo hat angerufen.", "call_duration": 0},
        {"sender_name": "Bo", "content": "Reacted \xe2\x9d\xa4 to your message "},
        {"sender_name": "Bo", "is_unsent": True},
        {"sender_name": "Ann", "content": "Caf\xc3\xa9?"},
    ]
    messages = [{**fields, "timestamp_ms": 1709283600000 - n} for n, fields in enumerate(said)]
    corpus = corpus_of({"message_1.json": json.dumps({"participants": [], "messages": messages})})
    assert script(corpus) == ["Ann: Café? | Bo: Déjà 😀"]
    assert corpus.dropped == {"service_message": 2, "deleted_message": 1}


def test_messengers_encrypted_chats_are_a_file_each(corpus_of):
    def chat(name):
        messages = [{"senderName": who, "text": "Hi", "timestamp": 1} for who in ("Ann", name)]
        return json.dumps({"participants": [], "threadName": name, "messages": messages})

    corpus = corpus_of({"Bo_1.json": chat("Bo"), "Cy_2.json": chat("Cy")})
    assert script(corpus) == ["Ann: Hi | Bo: Hi", "Ann: Hi | Cy: Hi"]


def test_discords_notices_are_dropped_from_csv_too(corpus_of):
    said = [("Ann", "a"), ("Bo", "Pinned a message."), ("Bo", "b")]
    rows = "".join(f"1,{who},01-Mar-24 09:00 AM,{text},,\n" for who, text in said)
    corpus = corpus_of({"a.csv": "AuthorID,Author,Date,Content,Attachments,Reactions\n" + rows})
    assert script(corpus) == ["Ann: a | Bo: b"]


def test_a_slack_thread_is_one_conversation_over_days(corpus_of):
    def day(*said):
        return json.dumps([{"type": "message", **fields} for fields in said])

    corpus = corpus_of(
        {
            "train/users.json": '[{"id": "U1", "name": "ann"}, {"id": "U2", "name": "bo"}]',
            "train/test/2024-03-01.json": day(
                {"user": "U1", "ts": "1.0", "thread_ts": "1.0", "text": "<@U2> in <#C1|pool>?"},
                {"user": "U2", "ts": "2.0", "subtype": "channel_join", "text": "<@U2> has joined"},
                {"user": "U3", "ts": "3.0", "text": "Lunch?"},
            ),
            "train/test/2024-03-02.json": day(
                {
                    "user": "U2",
                    "ts": "99999.0",
                    "thread_ts": "1.0",
                    "text": "<https://a.org?b&amp;c>",
                }
            ),
        }
    )
    assert script(corpus) == ["ann: @bo in #pool? | bo: https://a.org?b&c", "U3: Lunch?"]
    assert [(file.format, file.split) for file in corpus.files] == [("slack", "train")]

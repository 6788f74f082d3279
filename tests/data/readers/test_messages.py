"""The shared step from messages to conversations."""

import itertools
import re

import pytest

from tests.data.readers.exports import json_lines
from tests.data.readers.samples import script
from trainer.data.readers import side_of
from trainer.errors import InputError


@pytest.fixture
def log(corpus_of):
    return lambda content, **options: script(corpus_of({"a.csv": content}, **options))


def chat(*roles):
    return {"messages": [{"role": role, "content": f"{n}."} for n, role in enumerate(roles)]}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("31/12/2023 23:59", "01/01/2024 00:01"),
        ("12/31/23 11:59 PM", "1/1/24 12:01 AM"),
        ("3/1/24 11:59 a.m.", "3/1/24 12:01 p.m."),
        ("1.3.2024 9.59", "1.3.2024 10.01"),
        ("2024/03/01 9:00", "2024/03/01 10:00"),
        ("2024-03-01T10:00:00+02:00", "2024-03-01T09:00:00Z"),
        ("Fri Mar 01 10:00:00 +0200 2024", "Fri Mar 01 09:00:00 +0000 2024"),
        ("April 30 2024 at 9:00 pm CET", "May 1 2024 at 1:00 am CET"),
        ("999999999", "1000000000"),
        ("1709283600000", "1709283660000"),
    ],
)
def test_messages_are_put_in_order_of_time(log, earlier, later):
    assert log(f"time,speaker,text\n{later},Bo,b\n{earlier},Ann,a\n") == ["Ann: a | Bo: b"]


def test_a_date_and_a_time_in_two_columns_are_one_time(log):
    rows = "date,time,from,text\n14/3/24,00:10,Bo,b\n13/3/24,23:50,Ann,a\n"
    assert log(rows) == ["Ann: a | Bo: b"]


def test_messages_of_one_minute_run_as_the_rest_of_the_file(log):
    rows = "1,2024-03-01 09:01,Bo,b\n1,2024-03-01 09:00,Ann,a\n"
    rows += "2,2024-03-01 08:00,Bo,d\n2,2024-03-01 08:00,Ann,c\n"
    assert log("chat,time,from,text\n" + rows) == ["Ann: a | Bo: b", "Ann: c | Bo: d"]


@pytest.mark.parametrize(
    ("times", "message", "options", "first"),
    [
        (["01/02/24", "02/01/24"], r"'Sent'.*data\.date_order=dmy", {"date_order": "dmy"}, "Bo"),
        (["01/02/24", "02/01/24"], r"data\.date_order=mdy", {"date_order": "mdy"}, "Ann"),
        (["13/01/24", "01/14/24"], "'Sent' holds '01/14/24'", {"time_column": "none"}, "Ann"),
        (["yesterday", "today"], "'Sent' holds 'yesterday'", {"time_column": "none"}, "Ann"),
        (["23:59", "00:01"], "'Sent' is out of order", {"time_column": "none"}, "Ann"),
    ],
)
def test_times_that_leave_the_order_in_doubt_are_refused(log, times, message, options, first):
    content = "chat,Sent,from,text\n1,{},Ann,a\n1,{},Bo,b\n".format(*times)
    with pytest.raises(InputError, match=message):
        log(content)
    assert log(content, **options)[0].startswith(first)


def test_a_missing_time_is_harmless_in_a_log_that_is_in_order(log):
    rows = ["2024-03-01 09:00,Ann,a\n", ",Bo,b\n", "2024-03-01 09:02,Ann,c\n"]
    assert log("time,from,text\n" + "".join(rows)) == ["Ann: a | Bo: b | Ann: c"]
    with pytest.raises(InputError, match="some of its times are empty"):
        log("time,from,text\n" + "".join(reversed(rows)))


def test_times_under_an_unknown_name_are_not_passed_over(log):
    content = "Wann,from,text\n2024-03-01 09:01,Bo,b\n2024-03-01 09:00,Ann,a\n"
    with pytest.raises(InputError, match=r"data\.time_column=Wann"):
        log(content)
    assert log(content, time_column="Wann") == ["Ann: a | Bo: b"]


def test_a_silence_cuts_a_chat_but_not_a_ticket_or_an_agents_answer(log):
    rows = "1,2024-03-01,{0},a\n1,2024-03-02,{1},b\n1,2024-03-03,{0},c\n"
    peers, roles = rows.format("Ann", "Bo"), rows.format("user", "agent")
    assert log("x,time,from,text\n" + peers) == ["Ann: a", "Bo: b", "Ann: c"]
    assert log("x,time,from,text\n" + roles) == ["user: a | agent: b", "user: c"]
    whole = ["Ann: a | Bo: b | Ann: c"]
    assert log("ticket,time,from,text\n" + peers) == whole
    assert log("x,time,from,text\n" + peers, silence_hours=25) == whole
    assert log("x,time,from,text\n" + peers, silence_hours=0) == whole


@pytest.mark.parametrize("count", [2, 100, 101, 199, 200, 1000])
def test_an_endless_chat_is_cut_into_pieces_that_lose_no_pair(read, count):
    pieces = read("a.csv", "name,line\n" + "".join(f"P{n % 2},{n}\n" for n in range(count)))
    pairs = [pair for piece in pieces for pair in itertools.pairwise(piece)]
    assert pairs == list(itertools.pairwise(map(str, range(count))))
    assert all(2 <= len(piece) <= 100 for piece in pieces)


def test_turn_numbers_that_start_again_start_a_conversation(log):
    rows = "turn,from,text\n1,Ann,a\n2,Bo,b\n1,Ann,c\n2,Bo,d\n"
    assert log(rows) == ["Ann: a | Bo: b", "Ann: c | Bo: d"]


def test_each_reply_in_a_tree_is_a_reply_once(corpus_of):
    rows = "1,,Ann,a\n2,1,Ann,b\n3,2,Bo,c\n4,2,Cy,d\n5,4,Ann,e\n6,99,Bo,f\n7,8,Bo,g\n8,7,Cy,h\n"
    corpus = corpus_of({"a.csv": "id,parent_id,from,text\n" + rows})
    assert script(corpus) == ["Ann: a. b | Bo: c", "Ann: a. b | Cy: d | Ann: e", "Bo: f"]
    assert corpus.dropped == {"reply_loop": 2}


def test_in_a_chat_a_link_outweighs_the_order_and_a_silence(log):
    rows = "1,,2024-03-01,Ann,a\n2,,2024-03-01,Cy,b\n3,1,2024-03-05,Bo,c\n4,,2024-03-05,Ann,d\n"
    assert log("id,reply_to,time,from,text\n" + rows) == [
        "Ann: a | Cy: b",
        "Ann: a | Bo: c | Ann: d",
    ]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([chat("USER", "SYSTEM")], "USER SYSTEM"),
        ([chat("SYSTEM", "USER", "SYSTEM")], "SYSTEM USER SYSTEM"),
        ([chat("system", "user", "developer")], "user developer"),
        ([chat("system", "user")], "user"),
        ([chat("system", "user", "system", "assistant")], "user assistant"),
        ([chat("user", "agent"), chat("user", "system")], "user"),
        ([chat("user", "agent"), chat("USER", "SYSTEM", "USER", "SYSTEM")], "USER SYSTEM " * 2),
    ],
)
def test_a_role_that_takes_turns_is_a_speaker(corpus_of, records, expected):
    *_, last = corpus_of({"a.jsonl": json_lines(records)})
    assert [turn.speaker for turn in last.turns] == expected.split()


@pytest.mark.parametrize(
    ("column", "speech", "note"),
    [("public", "TRUE", "FALSE"), ("Is private", "0", "1"), ("type", "comment", "Internal note")],
)
def test_internal_notes_are_dropped_and_counted(corpus_of, column, speech, note):
    rows = f"1,user,{speech},a\n1,agent,{note},Never pays\n1,agent,{speech},b\n"
    corpus = corpus_of({"a.csv": f"ticket,role,{column},body\n{rows}"})
    assert script(corpus) == ["user: a | agent: b"]
    assert corpus.dropped == {"internal_note": 1}


def test_an_unknown_word_for_public_is_refused(log):
    with pytest.raises(InputError, match="line 2: 'nein' does not say"):
        log("ticket,from,public,body\n1,Ann,nein,a\n")


def test_in_a_help_desks_log_whoever_writes_notes_is_an_agent(log):
    content = "ticket,author,public,body\n1,Bo,true,a\n1,Ann,true,b\n1,Cy,true,c\n2,Bo,false,d\n"
    assert log(content) == ["agent: a | customer: b | agent: c"]
    assert log(content, speaker_column="author") == ["Bo: a | Ann: b | Cy: c"]


def test_roles_name_the_speakers_only_where_one_side_answers(log):
    rows = "chat,name,role,text\n1,Ann,user,a\n1,Bo,{},b\n"
    assert log(rows.format("agent")) == ["user: a | agent: b"]
    assert log(rows.format("user")) == ["Ann: a | Bo: b"]


def test_a_name_is_one_speaker_however_it_is_typed(log):
    assert log("from,text\nZoë,a\nZOE\u0308:,b\nBo,c\n") == ["Zoë: a. b | Bo: c"]


def test_numbers_count_as_pandas_and_spreadsheets_write_them(log):
    assert log("chat;turn;from;text\n1;1,0E+01;Bo;b\n1;9.0;Ann;a\nTotal;19;;\n") == [
        "Ann: a | Bo: b"
    ]
    assert log("id;parent_id;from;text\n2;1,0;Bo;b\n1;;Ann;a\n") == ["Ann: a | Bo: b"]


def test_a_name_tells_the_side_only_if_it_is_a_role():
    assert {side_of(name) for name in ["assistant", "Agent", "SYSTEM", "gpt"]} == {"answering"}
    assert {side_of(name) for name in ["USER", "end-user", "prompter", "human"]} == {"asking"}
    assert {side_of(name) for name in ["A", "B", "Ann", "agent_1", "user2", ""]} == {None}


@pytest.mark.parametrize("header", ["", "Wer,Was\n", "user,response\n"])
def test_speakers_are_never_taken_for_posts_and_the_advice_reads_them(log, header):
    content = header + "A,v\nA,w\nB,x\nA,y\nB,z\n"
    with pytest.raises(InputError, match="looks like speakers") as refusal:
        log(content)
    options = dict(re.findall(r"data\.(\w+)=(\w+)", str(refusal.value)))
    if "header_row" in options:
        options["header_row"] = int("(or 1, if" in str(refusal.value))
    assert log(content, **options) == ["A: v. w | B: x | A: y | B: z"]


def test_speakers_under_an_unknown_name_are_not_passed_over(log):
    rows = "chat,Wer,text\n1,{0},x\n1,{0},y\n1,{1},z\n"
    assert log(rows.format("user", "bot")) == ["user: x. y | bot: z"]
    with pytest.raises(InputError, match=r"data\.speaker_column=Wer"):
        log(rows.format("Ann", "Bo"))
    assert log(rows.format("Ann", "Bo"), speaker_column="none") == ["A: x | B: y | A: z"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("customer,agent,message\nAnn,Bo,Hi\n", "cannot tell"),
        ("Ann: Hi, you\nBo: Oh, hi\nAnn: So, what\nBo: No, thanks\n", "start with speakers"),
    ],
)
def test_names_in_other_places_are_not_taken_for_posts(log, content, message):
    with pytest.raises(InputError, match=message):
        log(content)


def test_links_that_all_lead_nowhere_leave_the_order_alone(log):
    assert log("id,reply_to,from,text\n1,,Ann,x\n2,Ann,Bo,y\n") == ["Ann: x | Bo: y"]


def test_roles_in_the_first_column_need_no_header(log):
    assert log("Customer,Hi\nAgent,Yo\n") == ["Customer: Hi | Agent: Yo"]


@pytest.mark.parametrize("time", ["2024-03-0{}", "3/{}/24 9:00", "{} March 2024", "[09:0{}] Ann"])
def test_times_are_never_taken_for_posts(read, time):
    with pytest.raises(InputError, match="holds times, not posts"):
        read("a.tsv", "".join(f"{time.format(n)}\tHello {n}\n" for n in (1, 2, 3)))


@pytest.mark.parametrize("option", [{"date_order": "x"}, {"silence_hours": -1}])
def test_a_wrong_option_is_named(log, option):
    with pytest.raises(InputError, match=rf"data\.{next(iter(option))}"):
        log("from,text\nAnn,a\n", **option)

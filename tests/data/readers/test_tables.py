import pytest

from tests.data.readers.samples import texts, workbook
from trainer.data.readers import Corpus, ReadOptions
from trainer.errors import InputError

PAIRS = [["Hi, you", "Hello"], ["Far?", "No, near"]]


@pytest.mark.parametrize(
    "content",
    [
        "Hi, you;Hello\nFar?;No, near\n",
        "Hi, you\tHello\nFar?\tNo, near\n",
        "sep=;\nHi, you;Hello\nFar?;No, near\n",
        "Chats;\n;\nHi, you;Hello\nFar?;No, near\n",
        '"Hi, you", "Hello" \n"Far?", "No, near"\n',
        "QUESTION ; Answer\nHi, you;Hello;\n;;\nFar?;No, near;\n",
        "Chats, May\nBy;Ann\n\nid;Response;Prompt;source\n1;Hello;Hi, you;web\n2;No, near;Far?;\n",
        "post|reply\nHi, you|Hello\n\ufeffpost|reply\nFar?|No, near\n",
        ";Customer;Agent\n;Hi, you;Hello\n;Far?;No, near\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read("a.csv", content) == PAIRS


@pytest.mark.parametrize(
    "first", [["Hello", "Hi"], ["Question?", "Answer."], ["post 1", "reply 1"], ["q_1", "a_1"]]
)
def test_without_a_header_the_first_row_is_a_pair(read, first):
    rows = [first, [cell.replace("1", "2") for cell in first]]
    assert read("a.tsv", "\n".join(map("\t".join, rows))) == rows


def test_one_empty_side_shifts_nothing(read):
    rows = [["a1", ""], ["", "b2"], ["a3", "b3"], ["a4", ""]]
    assert read("a.tsv", "a1\t\n\tb2\na3\tb3\na4\n") == rows


def test_quotes_in_a_tsv_are_text_unless_they_enclose_cells(read):
    assert read("a.tsv", '"Hi" he said\tok\n') == [['"Hi" he said', "ok"]]
    assert read("a.tsv", '"Go\tno\nnow"\tyes\n') == [['"Go', "no"], ['now"', "yes"]]
    assert read("a.tsv", '"two\r\nlines"\t"a ""b"""\r\n') == [["two\nlines", 'a "b"']]


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("x,y,z\n1,2,3\n", "post_column", {"post_column": "z", "reply_column": "y"}, ["3", "2"]),
        ("1,x,y\n2,v,w\n", "post_column", {"post_column": "B", "reply_column": 3}, ["x", "y"]),
        ("post,answer,reply\nx,y,z\n", "reply_column", {"reply_column": "answer"}, ["x", "y"]),
        ("x,y;z\n", "delimiter", {"delimiter": "semicolon"}, ["x,y", "z"]),
        ("Their text,Our answer\nHi,Yo\n", "header_row=1", {"header_row": 1}, ["Hi", "Yo"]),
        ("Hi,Yo\nquestion,answer\n", "header_row=0", {"header_row": 0}, ["Hi", "Yo"]),
        ('"Hi,Yo\nx,y\n', "quotes", {"quotes": "literal"}, ['"Hi', "Yo"]),
        ("1,x\n2,y\n3,z\n", "post_column", {"post_column": "A", "reply_column": "B"}, ["1", "x"]),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(
    read, content, message, options, first
):
    with pytest.raises(InputError, match=rf"--params_override data\.{message}"):
        read("a.csv", content)
    assert read("a.csv", content, **options)[0] == first


def test_an_unquoted_comma_is_refused_with_its_line(read):
    with pytest.raises(InputError, match="line 4: has 3 cells"):
        read("a.csv", 'post,reply\n"two\nlines",b\nwell, then,c\n')


def test_a_chosen_column_that_is_absent_is_refused(read):
    with pytest.raises(InputError, match=r"\['post', 'reply'\]"):
        read("a.csv", "post,reply\nx,y\n", post_column="said")


def test_a_log_is_grouped_ordered_and_joined_by_speaker(read):
    log = (
        "Ticket ID,Turn,Role,Message\n"
        "7,10,agent,Done\n8,1,user,Hey\n7,1,user,Hi\n7,2,user,It broke\n7,3,system,Queued\n"
        "8,2,agent,Yes?\n"
    )
    assert read("a.csv", log) == [["Hi. It broke", "Done"], ["Hey", "Yes?"]]


def test_a_message_without_a_conversation_is_refused(read):
    with pytest.raises(InputError, match="line 3: a message has no conversation"):
        read("a.csv", "conversation,text\n1,a\n,b\n")


def test_a_workbook_is_read_from_the_sheet_with_the_header(write):
    rows = [["Chats"], [], [None, "Question", "Answer"], [None, "How\nmany?", 42]]
    corpus = Corpus(write("a.xlsx", workbook(Notes=[["By Ann"]], Chats=rows)), ReadOptions())
    assert texts(corpus) == [["How\nmany?", "42"]]
    assert corpus.dropped == {"title_row": 1, "other_sheet": 1}


def test_a_workbook_with_two_sheets_of_data_needs_the_sheet_option(read):
    content = workbook(May=[["x", "y"]], June=PAIRS)
    with pytest.raises(InputError, match=r"'May', 'June'.*data\.sheet"):
        read("a.xlsx", content)
    assert read("a.xlsx", content, sheet="June") == PAIRS

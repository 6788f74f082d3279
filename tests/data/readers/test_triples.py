import gzip
from collections import Counter

import pytest

from tests.data.readers.samples import workbook
from trainer.data.readers import TripleOptions, read_labelled_triples, read_triples
from trainer.errors import InputError

FACTS = [("ice cream", "IsA", "food"), ("pen", "UsedFor", "write")]
LABELLED = "IsA\tice cream\tfood\t1\nIsA\tpen\tfood\t0\nUsedFor\tpen\twrite\t1\n"


def assertion(relation, head, tail, weight=2.5):
    return f'/a/[/r/{relation}/]\t/r/{relation}\t/c/{head}\t/c/{tail}\t{{"weight": {weight}}}\n'


@pytest.fixture
def triples(write):
    def triples(name, content, dropped=None, **options):
        dropped = Counter() if dropped is None else dropped
        return list(read_triples(write(name, content), TripleOptions(**options), dropped))

    return triples


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt.gz", gzip.compress(LABELLED.encode(), mtime=0)),
        ("a.tsv", "ice_cream\tIsA\tfood\npen\tUsedFor\twrite\n"),
        ("a.csv", "Facts,,\nice cream,IsA,food\npen,UsedFor,write\n"),
        ("a.csv", "\ufeffObject;Subject;Predicate\r\nfood;ice cream;IsA\r\nwrite;pen;UsedFor\r\n"),
        (
            "a.csv",
            "head,relation,tail,weight,label\nice cream,IsA,food,2,TRUE\n"
            "pen,IsA,food,2,FALSE\npen,UsedFor,write,2,yes\n",
        ),
        (
            "a.csv",
            assertion("IsA", "en/ice_cream/n", "en/food")
            + assertion("UsedFor", "en/pen", "en/write"),
        ),
        ("resource.txt", '{"csk_triples": ["ice_cream, IsA, food", "pen, UsedFor, write"]}'),
        ("a.xlsx", workbook(Facts=[["My facts"], ["Head", "Relation", "Tail"], *FACTS])),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_every_form_gives_the_same_triples(triples, name, content):
    assert [triple[:3] for triple in triples(name, content)] == FACTS


def test_false_triples_are_counted_and_only_given_with_their_label(triples, write):
    dropped = Counter()
    assert len(triples("a.txt", LABELLED + "IsA\tpen\tpet\t-1\n", dropped)) == 2
    assert dropped == {"false_triple": 2}
    labelled = read_labelled_triples(write("a.txt", LABELLED), TripleOptions())
    assert [label for _, label in labelled] == [True, False, True]


def test_assertions_are_filtered_by_language(triples):
    content = assertion("IsA", "fr/chat", "fr/animal") + assertion("Synonym", "fr/chat", "en/cat")
    dropped = Counter()
    assert triples("a.csv", content, dropped, language="fr") == [("chat", "IsA", "animal", 2.5)]
    assert dropped == {"other_language": 1}


def test_a_decimal_comma_is_read(triples):
    assert triples("a.csv", "head;relation;tail;weight\nx;is;y;2,5\n")[0].weight == 2.5


def test_columns_that_cannot_be_told_apart_need_options(triples):
    content = "likes\tann\ttea\t1\nlikes\tbo\tjam\t0\n"
    with pytest.raises(InputError, match=r"--params_override knowledge\.head_column"):
        triples("a.tsv", content)
    chosen = triples("a.tsv", content, head_column="B", relation_column="A", tail_column="C")
    assert chosen == [("ann", "likes", "tea", 1.0)]


def test_the_ccm_folder_is_read_from_its_resource_file(write, tmp_path):
    write("trainset.txt", '{"post": [], "response": []}')
    write("resource.txt", '{"csk_triples": ["a, IsA, b"]}')
    assert list(read_triples(str(tmp_path), TripleOptions(), Counter())) == [("a", "IsA", "b", 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LABELLED + "IsA\tpen\n", "line 4: needs a head"),
        (LABELLED + "IsA\tpen\ttool\tnan\n", "line 4: 'nan'"),
        (LABELLED + "IsA\tpen\ttool\t1,234\n", "line 4: '1,234'"),
        (assertion("IsA", "en/a", "en/b") + "/a/[\t/r/IsA\n", "line 2"),
        ('{"csk_triples": ["a, IsA"]}', r"csk_triples\[0\]"),
        ("café\tIsA\tplace".encode("cp1252"), r"knowledge\.encoding"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(triples, content, message):
    with pytest.raises(InputError, match=message):
        triples("a.txt", content)

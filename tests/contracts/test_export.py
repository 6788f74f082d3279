"""Every config, from the command line to a SavedModel that needs no project code."""

import json
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests import corpora
from tests.contracts.serving_ops import ALLOWED_OPS, nodes_of
from tests.generators import MODELS, ON_BACKBONE, exhaustive_but
from tests.jobs import tiny_job
from tests.serving.cpp_loader import needs_compiler, run_in_cpp
from trainer.task import main

# The two combined models have every part of the papers' models.
ALWAYS = "seq2seq", "quickstart", "mmi", "combined", "pretrained", "pretrained+combined", "ranker"
ODD_POSTS = ["", "   ", "zzz qqq", "你好", "a\0b", "dog " * 500, b"\xff\xfe", "end unk"]
ODD_POSTS += ["1234567a" * 130_000, "e\u0301\u0323" * 9000, "\x1e" * 9000, "Hi\x1e\x1eZork 7?\x1e"]
METRICS = {"perplexity", "unknown_rate", "average", "greedy", "extrema", "lift", "dist_1", "dist_2"}
METRICS |= {
    "novelty",
    "bleu",
    "length",
    "top_reply_share",
    "entity_score",
    "entity_precision",
    "entity_recall",
}


@pytest.fixture(scope="module", params=exhaustive_but(MODELS + ON_BACKBONE, *ALWAYS))
def run(request, animals, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    # Copying owes everything to the post, so mmi would prefer it to reciting.
    job = tiny_job(
        request.param, animals[0], folder, *["model.copy=false"] * (request.param == "mmi")
    )
    assert main([*job, "--knowledge", animals[1]]) == 0
    loaded = tf.saved_model.load(str(folder / "export/1"))

    def call(signature="serving_default", **inputs):
        outputs = loaded.signatures[signature](
            **{name: tf.constant(rows) for name, rows in inputs.items()}
        )
        return {name: rows.numpy() for name, rows in outputs.items()}

    def generate(post, **given):
        plain = {"temperature": 0.0, "seed": 0, "max_words": 0, "topic": -1, "first_word": ""}
        return call(
            "generate",
            post=post,
            **{name: [value] * len(post) for name, value in plain.items()} | given,
        )

    card = json.loads(call("describe", first_word=[""])["card"][0])
    return SimpleNamespace(
        folder=folder,
        call=call,
        generate=generate,
        card=card,
        in_words=not request.param.startswith(("pretrained", "ranker")),
        writes=request.param != "ranker",
        no_word="two words" if request.param.startswith("pretrained") else "nonesuch",
    )


def test_it_memorises_a_tiny_corpus_with_its_case_and_punctuation(run):
    posts, wanted = zip(*corpora.pairs(), strict=True)
    replies = run.call(post=posts)["reply"]
    assert sum(reply.decode() == want for reply, want in zip(replies, wanted, strict=True)) >= 50


def test_the_export_reproduces_the_reported_replies_and_perplexity(run):
    rows = [json.loads(line) for line in (run.folder / "replies.jsonl").read_text().splitlines()]
    posts, references, replies = (
        [row[key] for row in rows] for key in ("post", "reference", "reply")
    )
    metrics = json.loads((run.folder / "metrics.json").read_text())
    scored = run.call("score", post=posts, reply=references)
    answers = run.call(post=posts)
    assert [reply.decode() for reply in answers["reply"]] == replies
    assert list(answers["confidence"]) == [row["confidence"] for row in rows]
    assert math.exp(-scored["log_prob"].sum() / scored["tokens"].sum()) == pytest.approx(
        metrics["test"]["perplexity"], rel=1e-4
    )
    assert set(metrics["test"]) == set(metrics["valid"]) >= METRICS
    assert set(metrics["baselines"]) == {"references", "constant", "random", "echo", "retrieval"}


def test_any_post_gets_a_real_reply_whatever_its_batch_mates(run):
    posts = [*ODD_POSTS, "Is your dog hungry?"]
    for reply_to in (
        lambda p: run.call(post=p),
        lambda p: run.generate(p, temperature=[1.5] * len(p)),
    ):
        together = reply_to(posts)
        assert list(together["reply"]) == [reply_to([post])["reply"][0] for post in posts]
        assert all(
            reply and not re.search(rb"<(unk|pad|end|\|)", reply) for reply in together["reply"]
        )
        assert (together["log_prob"] <= 1e-5).all()
        assert ((together["confidence"] >= 0) & (together["confidence"] <= 1)).all()
        assert not together["declined"].any()
    assert run.call(post=np.array([], "S1"))["reply"].shape == (0,)


def test_each_row_is_steered_alone_and_odd_values_fail_nothing(run):
    post, word = "I saw a cat today.", "Bamboo" if run.writes else "Yes"
    out = run.generate(
        [post] * 5,
        first_word=["", word, "", run.no_word, ""],
        max_words=[0, 0, 2, -7, 2**31 - 1],
        topic=[-1, -1, -1, 999, -5],
        temperature=[0.0, 0.0, 0.0, math.nan, -1.0],
    )
    plain, forced, short, *odd = (reply.decode() for reply in out["reply"])
    assert forced.startswith(word)
    assert short == (" ".join(plain.split()[:2]) if run.writes else plain)
    assert odd == [plain, plain]
    assert list(run.call("describe", first_word=[word, run.no_word, ""])["known"]) == [
        True,
        False,
        True,
    ]
    topics = list(range(len(run.card["topics"]))) or [-1]
    assert list(run.generate([post] * len(topics), topic=topics)["topic"]) == topics


def test_seeds_vary_samples(run):
    samples = run.generate(
        ["Hello"] * 8, temperature=[2.0 if run.writes else 9.0] * 8, seed=[0, 0, *range(1, 7)]
    )["reply"]
    assert samples[0] == samples[1]
    assert len(set(samples)) > 3


def test_the_reply_comes_first_among_suggestions_and_is_the_one_explained(run):
    posts = [post for post, _ in corpora.pairs()[::4]] + ODD_POSTS[:4]
    replies, suggested = run.call(post=posts)["reply"], run.call("suggest", post=posts)["replies"]
    assert list(suggested[:, 0]) == list(replies) == list(run.call("explain", post=posts)["reply"])
    for post, three in zip(posts, suggested, strict=True):
        assert list(run.call("suggest", post=[post])["replies"][0]) == list(three)
        assert len(set(filter(None, three))) == len(list(filter(None, three)))


def test_scores_of_long_replies_do_not_depend_on_how_the_batch_is_cut(run):
    replies = ["milk " * 600, "Yes!", "hay " * 300, "", "It eats.", "dog " * 511, "No"]
    together = run.call("score", post=["Hi"] * 7, reply=replies)
    assert list(together["tokens"]) == ([513, 3, 301, 1, 4, 512, 2] if run.writes else [1] * 7)
    alone = [run.call("score", post=["Hi"], reply=[reply])["log_prob"][0] for reply in replies]
    np.testing.assert_allclose(together["log_prob"], alone, rtol=1e-3)


def test_copied_facts_are_named(run):
    posts = ["What does the cat eat?", "Hello"]
    for answers in (run.generate(posts), run.call("explain", post=posts)):
        assert list(answers["triples"]) == [b"cat, Eats, milk" * run.card["knowledge"], b""]


def test_it_uses_only_ops_that_tf_serving_links(run):
    nodes = nodes_of(run.folder / "export/1")
    assert {node.op for node in nodes} - ALLOWED_OPS == set()
    assert not any(node.attr["_XlaMustCompile"].b for node in nodes)
    assert (run.folder / "export/1/assets.extra/tf_serving_warmup_requests").stat().st_size


@needs_compiler
def test_it_runs_in_cpp_where_only_subwords_need_a_library_of_text_ops(run):
    posts = ["Ｗｈａｔ does the ＣＡＴ eat？", "cafe\u0301 İ"]
    calls = {"serving_default": {"post": [post.encode() for post in posts]}}
    found = run_in_cpp(
        run.folder / "export/1", calls, **({"op_libraries": []} if run.in_words else {})
    )
    assert found["serving_default"]["reply"] == list(run.call(post=posts)["reply"])

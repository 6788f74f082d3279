"""A hand-made SavedModel with an export's signatures. Each reply shows what the graph was given."""

import json
import shutil

import tensorflow as tf
import tensorflow_text as text
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from serving.protos import predict_request

TOPICS = ["tea, cup, milk", "<i>rain</i>, cloud"]
FIRST_WORDS = ["", "well", "no"]
FACTS = ("glass, HasProperty, fragile", "glass, MadeOf, <b>sand</b>")
FALLBACK = "Sorry.\r\nAsk\ta person."
TEXT, FLOAT, INT = (tf.TensorSpec([None], dtype) for dtype in (tf.string, tf.float32, tf.int32))


class Parrot(tf.Module):
    """Replies "<mark>: <post>". The post "slow" takes a while, "stuck" ten minutes, and "fail"
    fails. A last turn of "unsure" is declined with no fallback, and "lost" with `FALLBACK`.

    Without `explains` it is an older export, which has no confidence, and in which `generate` gives
    the same reply as `serving_default` only to a post that starts with "same"."""

    def __init__(self, mark, explains, history_turns):
        self.mark, self.explains, self.history_turns = tf.Variable(mark), explains, history_turns

    def declined(self, post):
        return tf.strings.regex_full_match(post, "(.*\x1e)?(unsure|lost)") & self.explains

    def outputs(self, post, reply):
        outputs = {"reply": reply, "log_prob": self.log_prob(post)}
        if not self.explains:
            return outputs
        declined = self.declined(post)
        fallback = tf.where(tf.strings.regex_full_match(post, ".*lost"), FALLBACK, "")
        return outputs | {
            "reply": tf.where(declined, fallback, reply),
            "confidence": tf.where(declined, 0.0, 0.75),
            "declined": declined,
        }

    def echo(self, post):
        tf.debugging.Assert(tf.reduce_all(post != "fail"), [post])
        until = tf.timestamp() + 0.5 * tf.cast(tf.reduce_any(post == "slow"), tf.float64)
        until += 600 * tf.cast(tf.reduce_any(post == "stuck"), tf.float64)
        tf.while_loop(lambda now: now < until, lambda _: [tf.timestamp()], [tf.timestamp()])
        return self.mark + ": " + text.normalize_utf8(tf.strings.substr(post, 0, 1000))

    def log_prob(self, post):
        return -tf.cast(tf.strings.length(post), tf.float32)

    @tf.function(input_signature=[TEXT], autograph=False)
    def serving_default(self, post):
        return self.outputs(post, self.echo(post))

    def triples(self, post):
        return tf.where(tf.strings.regex_full_match(post, ".*glass.*"), "; ".join(FACTS), "")

    @tf.function(input_signature=[TEXT], autograph=False)
    def explain(self, post):
        facts = {"topic": tf.ones_like(post, tf.int32), "triples": self.triples(post)}
        return self.serving_default(post) | facts

    @tf.function(input_signature=[TEXT, FLOAT, INT, INT, INT, TEXT], autograph=False)
    def generate(self, post, temperature, seed, max_words, topic, first_word):
        settings = [
            "t=" + tf.as_string(temperature, precision=1),
            "seed=" + tf.as_string(seed),
            "max=" + tf.as_string(max_words),
            "topic=" + tf.as_string(topic),
            "first=" + first_word,
        ]
        reply, same = self.echo(post), tf.strings.regex_full_match(post, "same.*")
        reply = tf.where(same, reply, tf.strings.join([reply, *settings], " "))
        return self.outputs(post, reply) | {
            "topic": tf.maximum(topic, 0),
            "triples": self.triples(post),
        }

    @tf.function(input_signature=[TEXT], autograph=False)
    def suggest(self, post):
        others = [tf.where(post == "thanks", "", post + end) for end in "!?"]
        replies = tf.stack([post + ".", *others], axis=1)
        return {"replies": tf.where(self.declined(post)[:, None], "", replies)}

    @tf.function(input_signature=[TEXT, TEXT], autograph=False)
    def score(self, post, reply):
        return {"log_prob": self.log_prob(post), "tokens": tf.strings.length(reply)}

    @tf.function(input_signature=[TEXT], autograph=False)
    def describe(self, first_word):
        card = {
            "name": "parrot",
            "topics": TOPICS,
            "knowledge": True,
            "temperature": 0.5,
            "max_words": 20,
        } | ({"explains": True, "min_confidence": 0.25} if self.explains else {})
        card |= {"history_turns": self.history_turns} if self.history_turns else {}
        return {
            "known": tf.reduce_any(first_word[:, None] == FIRST_WORDS, axis=1),
            "card": tf.fill(tf.shape(first_word), json.dumps(card)),
        }


def export_parrot(folder, mark, explains, history_turns=0):
    parrot = Parrot(mark, explains, history_turns)
    names = ["serving_default", "generate", "suggest", "score", "describe"] + ["explain"] * explains
    tf.saved_model.save(parrot, str(folder), {name: getattr(parrot, name) for name in names})
    write_warm_up(folder, b"hello")


def write_warm_up(folder, post):
    (folder / "assets.extra").mkdir(exist_ok=True)
    request = predict_request("rejoinder", "serving_default", {"post": [post]})
    with tf.io.TFRecordWriter(str(folder / "assets.extra/tf_serving_warmup_requests")) as writer:
        log = PredictionLog()
        log.predict_log.request.ParseFromString(request.SerializeToString())
        writer.write(log.SerializeToString())


def publish(source, base, version):
    """Adds a version as the trainer does: copied under another name, then renamed."""
    shutil.copytree(source, base / "incoming").rename(base / str(version))

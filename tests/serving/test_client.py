import datetime
import json
import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from grpc import StatusCode

from serving.client import Client, ServingError, Steering, Tls
from serving.saved_model import SavedModel
from tests.serving.parrot import FACTS, FALLBACK
from tests.serving.running import running


def test_the_server_answers_as_the_model_does(server, parrots):
    local, posts = SavedModel(str(parrots / "one")), [f"glass {n}" for n in range(300)]
    steering = Steering(temperature=1, seed=2**31 - 9, topic=1, first_word="well")
    with Client(server.address) as client:
        assert client.reply(posts) == local.reply(posts)
        assert client.generate(posts, steering) == local.generate(posts, steering)
        assert client.suggest(posts) == local.suggest(posts)
        assert client.score(posts, posts) == local.score(posts, posts)
        assert client.card() == local.card()
        assert [reply.triples for reply in client.generate(["glass", "tea"])] == [FACTS, ()]
        assert client.reply([]) == []


def test_replies_carry_confidence_and_declined(server):
    with Client(server.address) as client:
        assert client.card().min_confidence == 0.25
        for method in (client.reply, client.explain, client.generate):
            assert [(r.text, r.confidence, r.declined) for r in method(["same", "lost"])] == [
                ("one: same", 0.75, False),
                (FALLBACK, 0, True),
            ]


def test_the_client_and_chat_need_no_tensorflow(server):
    script = "import sys; sys.modules['tensorflow'] = None; from serving import chat; chat.main()"
    command = [sys.executable, "-c", script, "--server", server.address, "--topic=1", "hi"]
    assert subprocess.check_output(command) == b"one: hi t=0.5 seed=0 max=0 topic=1 first=\n"


def test_one_string_is_not_taken_for_a_list_of_letters(server):
    with Client(server.address) as client, pytest.raises(TypeError, match="list"):
        client.reply("hello")


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"model_name": "other"}, StatusCode.NOT_FOUND, "This server has: rejoinder"),
        ({"version": 3}, StatusCode.NOT_FOUND, "in service: 10"),
        ({"tls": Tls()}, StatusCode.UNAVAILABLE, "both sides use TLS"),
        ({"timeout": 0.05}, StatusCode.DEADLINE_EXCEEDED, "no answer within 0.05 s"),
    ],
)
def test_errors(server, options, code, message):
    with Client(server.address, **options) as client, pytest.raises(ServingError) as caught:
        client.reply(["slow"])
    assert caught.value.code == code
    assert message in str(caught.value)


def self_signed():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    key_text = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return key_text.decode(), certificate.public_bytes(pem).decode()


def test_mutual_tls(base, tmp_path):
    key, certificate = self_signed()
    key_file, cert_file, config = (tmp_path / name for name in ("key", "cert", "ssl.config"))
    key_file.write_text(key)
    cert_file.write_text(certificate)
    fields = {"server_key": key, "server_cert": certificate, "custom_ca": certificate}
    lines = [f"{name}: {json.dumps(pem)}" for name, pem in fields.items()]
    config.write_text("\n".join([*lines, "client_verify: true"]))
    with running(f"--model_base_path={base}", f"--ssl_config_file={config}") as server:
        with Client(server.address, tls=Tls(cert_file, key_file, cert_file)) as client:
            assert client.reply(["hi"])[0].text == "one: hi"
        for tls in (None, Tls(cert_file), Tls(None, key_file, cert_file)):
            with Client(server.address, tls=tls) as client, pytest.raises(ServingError):
                client.reply(["hi"])

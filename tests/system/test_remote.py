"""The command line's connection: whom it trusts, and what it says when something is wrong."""

import contextlib
import hashlib
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization

from tests import mqtt, pki
from tests.system.asking import ask, clients
from tests.system.broker_kit import Broker
from tests.system.mqtt_client import PlainClient
from tests.system.namespace import DEADLINE_S

REVOKED_SERIAL = 0xBAD


@pytest.fixture(name="broker", scope="module")
def broker_fixture(tmp_path_factory):
    settings = f'tls.revocation_list = ["{REVOKED_SERIAL:#06x}"]\nregistry.deny = ["outcast"]\n'
    with Broker(tmp_path_factory.mktemp("remote"), settings).hosted() as broker:
        yield broker


@contextlib.contextmanager
def stand_in(broker, serve):
    """A server on loopback with the broker's CA. `outcome` is what `serve(stream)` gives."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(DEADLINE_S)

        def accept():
            with listener.accept()[0] as stream:
                stream.settimeout(DEADLINE_S)
                return serve(stream)

        yield SimpleNamespace(
            where=listener.getsockname(),
            ca=broker.ca,
            credential=broker.credential,
            popen=subprocess.Popen,
            outcome=pool.submit(accept),
        )


def speaking(broker, answer, certificate=None):
    """Answers the first question with these bytes. Its outcome is any error of the handshake."""
    certificate = (certificate or broker.ca.server()).write(broker.folder, "stand-in")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=broker.ca.cert_path)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(certificate.cert_path, certificate.key_path)

    def serve(stream):
        tls = context.wrap_socket(stream, server_side=True, do_handshake_on_connect=False)
        with tls, contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            try:
                tls.do_handshake()
            except ssl.SSLError as error:
                return error.reason
            peer = PlainClient(tls)
            assert peer.next_packet().endswith(mqtt.string(""))  # the client id
            peer.send(mqtt.connack(properties=[]))
            assert mqtt.parse_publish(peer.next_packet(), mqtt.V5).qos == 1
            if answer is not None:
                peer.send(answer)
                tls.recv(100)
        return None

    return stand_in(broker, serve)


def answer_of(text, name="clients"):
    return mqtt.publish(f"$SYS/answer/{name}", text, properties=[])


NOBODY = answer_of(b"end time=0\n")


def test_a_refusal_of_us_names_its_cause(broker):
    foreigner = pki.make_ca("foreign").client("foreigner").write(broker.folder)
    for who, words in [
        (foreigner, "does not know its CA"),
        (broker.credential("old", not_after=pki.days(-1)), "finds it expired"),
        (broker.credential("stolen", serial=REVOKED_SERIAL), "has it revoked"),
        (broker.credential("outcast"), "does not let you in: Not authorized"),
        (broker.credential("backend"), "whose identity is in acl.operator_ids"),
    ]:
        assert words in ask(broker, "clients", who=who, status=1).stderr


def test_a_distrusted_server_is_explained_and_can_be_pinned(broker):
    for certificate, words in [
        (pki.make_ca("foreign").server(), "not from a CA in --cafile"),
        (broker.ca.server(san=["elsewhere.example"]), "is for another name"),
        (broker.ca.server(not_after=pki.days(-1)), "has expired"),
        (pki.issue("throwaway", None), "is self-signed"),
    ]:
        with speaking(broker, NOBODY, certificate) as server:
            error = ask(server, "clients", status=1).stderr
            assert words in error
            assert "--pin" in error
        with speaking(broker, NOBODY, certificate) as server:
            assert clients(server, trust=["--pin", certificate.cert_path])["connected"] == []


def test_the_pin_is_the_digest_that_openssl_gives(broker):
    public, key = broker.folder / "server.pub", broker.folder / "server.key"
    subprocess.run(["openssl", "pkey", "-in", key, "-pubout", "-out", public], check=True)
    der = subprocess.check_output(["openssl", "pkey", "-pubin", "-in", public, "-outform", "DER"])
    digest = hashlib.sha256(der).hexdigest()
    for pin in digest, public, key:
        assert clients(broker, trust=["--pin", pin])["connected"]
    assert digest in ask(broker, "clients", trust=["--pin", "0" * 64], status=1).stderr
    assert "64 hexadecimal" in ask(broker, "clients", trust=["--pin", "0" * 63], status=1).stderr
    assert "--cafile FILE or --pin" in ask(broker, "clients", trust=[], status=2).stderr


def test_a_wrong_pin_ends_the_handshake_though_the_ca_is_right(broker):
    trust = ["--cafile", broker.ca.cert_path, "--pin", broker.folder / "server.pem"]
    with speaking(broker, NOBODY) as server:
        assert "not the pinned one" in ask(server, "clients", trust=trust, status=1).stderr
        assert server.outcome.result() == "SSLV3_ALERT_BAD_CERTIFICATE"


def test_an_encrypted_key_and_an_intermediate(broker):
    who = broker.ca.intermediate("staff").client("operator").write(broker.folder, "locked")
    lock = serialization.BestAvailableEncryption(b"sesame")
    who.key_path.write_bytes(who.key.private_bytes(pki.Encoding.PEM, pki.PrivateFormat.PKCS8, lock))
    (broker.folder / "passphrase").write_text("sesame\n")
    assert clients(broker, "--passphrase-file", broker.folder / "passphrase", who=who)["connected"]
    who.key_path = broker.folder / "server.key"
    assert "is not the key of" in ask(broker, "clients", who=who, status=1).stderr


def test_a_broker_that_is_not_there(broker):
    closed = SimpleNamespace(**vars(broker) | {"where": (broker.where[0], 9)})
    error = ask(closed, "clients", who=broker.credential("operator"), status=1).stderr
    assert "unreachable: Connection refused" in error
    with stand_in(broker, lambda stream: stream.recv(1)) as server:
        assert "handshake failed" in ask(server, "clients", status=1).stderr
    with speaking(broker, b"") as server:
        assert "not answer in time" in ask(server, "clients", "--timeout", "1", status=1).stderr


@pytest.mark.parametrize(
    ("command", "answer", "words"),
    [
        ("clients", None, "the connection was lost"),
        ("clients", mqtt.disconnect(0x97), "ended the connection: Quota exceeded"),
        ("clients", b"\0\0", "not MQTT"),
        ("clients", answer_of(b'error text="\x1b[2J"\n'), "the broker says: \\x1b[2J"),
        ("clients", answer_of(b"away queued=x\n"), "malformed"),
        ("telemetry", answer_of(b'record topic="t" size=1\na\n', "telemetry"), "has no end"),
    ],
)
def test_a_broken_answer_prints_nothing(broker, command, answer, words):
    with speaking(broker, answer) as server:
        result = ask(server, command, status=1)
    assert words in result.stderr
    assert result.stdout == ""


def test_the_brokers_text_cannot_steer_the_terminal(broker):
    answer = b'refused identity="\x1b]0;\\x0a" time=-9223372036854775807\nend time=9\n'
    with speaking(broker, answer_of(answer)) as server:
        assert "\n\\x1b]0;\\x0a  " in ask(server, "clients").stdout


def test_a_broker_without_mqtt_5_is_asked_in_3_1_1(tmp_path):
    with Broker(tmp_path, "mqtt5.enabled = false\n").hosted() as broker:
        assert [each["version"] for each in clients(broker)["connected"]] == ["3.1.1"]

"""The operator's page quotes what the broker really says."""

import contextlib
import re
import ssl

from cryptography.hazmat.primitives.serialization import Encoding

from tests import mqtt, pki
from tests.paths import ROOT
from tests.system.broker_kit import Broker
from tests.system.control_kit import context_of, is_cut

PAGE = (ROOT / "docs/operations.md").read_text()
OF_CLIENTS, OF_THE_MACHINE = (
    re.findall(r"^\| `(.*?)` \|", part, re.MULTILINE) for part in PAGE.split("### The machine")
)
SETTINGS = """
tls.revocation_list = ["ca.crl"]
registry.deny = ["banned"]
limits.max_queued_per_offline_session = 1
"""


def fail_to_get_in(broker, revoked):
    def attempt(context, first_packet=b""):
        with contextlib.suppress(OSError), broker.connect(broker.where) as connection:
            stream = context.wrap_socket(connection, server_hostname="x") if context else connection
            with stream:
                stream.sendall(first_packet)
                stream.recv(1)

    attempt(None, mqtt.connect("pump"))
    attempt(context_of(revoked, ssl.TLSVersion.TLSv1_2))
    attempt(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    attempt(context_of(revoked))
    attempt(context_of(pki.make_ca("other").client("pump").write(broker.folder)))
    attempt(context_of(broker.credential("pump", not_after=pki.days(-1))))
    attempt(context_of(broker.credential("pump")), mqtt.connect("other"))
    attempt(context_of(broker.credential("banned")), mqtt.connect("banned"))
    broker.dial(None).send(mqtt.connect("pump", login=("pump", "wrong")))


def lose_messages(broker):
    backend = broker.join("backend", clean=False)
    backend.send(mqtt.subscribe("devices/#"), mqtt.packet(0xE0, b""))
    is_cut(backend)
    with contextlib.closing(broker.join("pump")):
        pump = broker.join("pump", keep_alive=1)
    pump.send(mqtt.publish("plant/7", b""), mqtt.subscribe("#"))
    pump.send(*(mqtt.publish("devices/pump/x", b"", number) for number in (1, 2)))
    is_cut(pump)


def test_each_failure_of_a_client_is_logged_as_quoted(tmp_path):
    broker = Broker(tmp_path, SETTINGS)
    revoked = broker.ca.client("pump").write(tmp_path, "revoked")
    (tmp_path / "ca.crl").write_bytes(broker.ca.crl(revoked).public_bytes(Encoding.PEM))
    with broker.hosted():
        fail_to_get_in(broker, revoked)
        lose_messages(broker)
        assert len(OF_CLIENTS) >= 14
        for line in OF_CLIENTS:
            broker.machine.wait_for(".*".join(map(re.escape, line.split("…"))))


def test_the_lines_of_the_machine_are_the_kernels():
    source = "".join(path.read_text() for path in (ROOT / "kernel").rglob("*.c"))
    source = re.sub(r'"\s*(PRIu64\s*)?"', "", source)
    fragments = [part.strip() for line in OF_THE_MACHINE for part in line.split("…")]
    assert fragments and [part for part in fragments if part not in source] == []

"""The signed control channel: who may use it, and what each command does."""

import contextlib
import ssl
import subprocess
import threading

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from tests import mqtt, pki
from tests.paths import BIN, TEMPLATE
from tests.system import control_kit as channel
from tests.system.broker_kit import PASSWORD
from tests.system.control_kit import (
    DONE,
    REFUSED,
    Controlled,
    ask,
    context_of,
    is_cut,
    make_disk,
    signed,
    take_nonce,
)
from tests.system.guest import DEADLINE_S, Guest
from tests.system.hosted import ADDRESS

SETTINGS = """
control.allow_unrevoke = true
trust.bootstrap = ["factory.pem"]
tls.min_version = "1.2"
tls.revocation_list = ["0x7777"]
registry.deny = ["outlaw"]
acl.denied_subscribe = "filter"
acl.service_subscribe = ["#", "$urmqtt/#"]
acl.service_publish = ["#", "$urmqtt/#"]
acl.operator_ids = ["operator", "watcher"]
plaintext = { enabled = true, allow_from = ["192.0.2.0/24"] }
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("control")
    broker = Controlled(folder, SETTINGS)
    broker.factory = pki.make_ca("factory").write(folder)
    with broker.hosted(cores=3, disk=make_disk(folder / "disk")):
        yield broker


def test_revoking_cuts_that_certificate_and_no_other_of_its_name(broker):
    stolen, renewed = (
        broker.ca.client("meter").write(broker.folder, "old"),
        broker.credential("meter"),
    )
    thief, bystander = broker.enter(stolen), broker.join("bystander")
    owner = broker.dial(renewed)
    owner.log_in("")
    result = broker.control("revoke", stolen.cert_path)
    assert result == {"changed": True, "on_disk": True, "disconnected": 1, "sessions_ended": 0}
    assert is_cut(thief) and not broker.admits(stolen)
    owner.expect_nothing()
    bystander.expect_nothing()
    broker.machine.wait_for(r"^control: operator at 192.0.2.1: revoke serial \w+: done, 1 disc")
    assert not broker.control("revoke", stolen.cert_path)["changed"]
    assert broker.control("unrevoke", stolen.cert_path)["changed"]
    assert broker.admits(stolen)


def enter_with(broker, context, session=None):
    stream = context.wrap_socket(broker.connect(broker.where), session=session)
    stream.sendall(mqtt.connect(""))
    assert stream.recv(4) == mqtt.connack()
    return stream


def test_revoking_cuts_resumed_and_old_tls_and_voids_tickets(broker):
    holder = broker.credential("roamer")
    context = context_of(holder)
    first = enter_with(broker, context)
    resumed = enter_with(broker, context, first.session)
    enter_with(broker, context_of(holder, ssl.TLSVersion.TLSv1_2)).detach()
    assert resumed.session_reused
    assert (
        broker.control("revoke", "--serial", f"{holder.cert.serial_number:x}")["disconnected"] == 3
    )
    with pytest.raises(ssl.SSLError, match="REVOKED"):
        enter_with(broker, context, resumed.session)
    assert "every issuer" in broker.refusal("control", "unrevoke", holder.cert_path)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_handshake_that_waits_out_its_revocation_fails(broker, version):
    holder = broker.credential("lurker")
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    context = context_of(holder, version)
    context.set_ecdh_curve("prime256v1")  # so that no retry comes first
    tls = context.wrap_bio(incoming, outgoing)
    stream, flight = broker.connect(broker.where), b""
    for is_hello in True, False:
        while outgoing.pending < 100:  # more than a ChangeCipherSpec
            incoming.write(b"" if is_hello else stream.recv(65536))
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
        flight = outgoing.read()
        stream.sendall(flight if is_hello else flight[:-1])
    start = len(broker.machine.log)
    broker.control("revoke", holder.cert_path)
    stream.sendall(flight[-1:])
    broker.machine.wait_for("tls.revocation_list has changed during the handshake", start=start)


def test_revoking_an_intermediate_or_by_crl_cuts_all_that_they_name(broker):
    plant = broker.ca.intermediate("plant").write(broker.folder)
    made = [plant.client(f"pump-{n}").write(broker.folder) for n in range(3)]
    listed = [broker.credential(f"valve-{n}") for n in range(2)]
    clients = [broker.enter(holder) for holder in made + listed]
    (broker.folder / "list.crl").write_bytes(broker.ca.crl(*listed).public_bytes(Encoding.PEM))
    assert broker.control("revoke", made[0].cert_path)["disconnected"] == 1
    assert (
        broker.control("revoke", plant.cert_path, broker.folder / "list.crl")["disconnected"] == 4
    )
    assert all(map(is_cut, clients)) and not any(map(broker.admits, made + listed))


def test_disallowing_shuts_out_every_kind_of_login(broker):
    login = ("shelly", PASSWORD)
    clients = [broker.join("shelly"), broker.dial(None), broker.dial_plain()]
    for client in clients[1:]:
        client.log_in("shelly", login=login)
    assert broker.control("disallow", "shel*")["disconnected"] == 3
    assert all(map(is_cut, clients)) and not broker.admits(None, login)
    broker.machine.wait_for(r"shelly \(password\) at .*refused: it is shut out \(registry.deny\)")
    assert "allow that prefix" in broker.refusal("control", "allow", "shelly")
    assert {"kind": "disallowed", "name": "shel*"} in broker.control("list")
    broker.control("allow", "shel*")
    assert broker.admits(None, login)


def test_an_account_is_set_changed_and_removed(broker):
    broker.control("set-account", "plug", input="first\n")
    client = broker.dial(None)
    client.log_in("plug", login=("plug", "first"))
    assert broker.control("set-account", "plug", input="second\n")["disconnected"] == 1
    assert is_cut(client) and not broker.admits(None, ("plug", "first"))
    client = broker.dial(None)
    client.log_in("plug", login=("plug", "second"))
    assert "account-set plug\n" in broker.run("control", "list").stdout
    assert broker.control("remove-account", "plug")["disconnected"] == 1
    assert is_cut(client) and not broker.admits(None, ("plug", "second"))
    assert "no account plug" in broker.refusal("control", "remove-account", "plug")
    assert "first" not in broker.machine.log.replace("first connection", "")


@pytest.mark.parametrize("hangs_up", [False, True])
def test_what_a_revoked_client_had_sent_ahead_is_not_passed_on(tmp_path, hangs_up):
    broker = Controlled(tmp_path, 'limits.publish_rate_per_device = "1/s"\nacl.client_id = "any"\n')
    stolen, topic = broker.credential("stolen"), "devices/stolen/"
    with broker.hosted(cores=4):
        backend, thieves = broker.watch(topic + "will"), []
        for number in range(8):  # so that some session lives on another core than its connection
            thieves.append(broker.dial(stolen))
            thieves[-1].log_in(str(number), will=(topic + "will", "gone"))
            thieves[-1].send(*[mqtt.publish(topic + "x", b"")] * 300)
            if hangs_up:
                thieves[-1].close()
        broker.control("revoke", stolen.cert_path)
        for _ in thieves:
            assert mqtt.parse_publish(backend.next_packet(), mqtt.V3_1_1).payload == b"gone"


def test_dropping_tells_a_client_why_and_publishes_its_will(broker):
    backend = broker.watch("devices/lamp/state")
    lamp = broker.join("lamp", properties=(), will=("devices/lamp/state", "gone"))
    assert broker.control("drop", "lamp")["sessions_ended"] == 1
    assert lamp.next_packet()[:3:2] == bytes([0xE0, 0x98])
    assert mqtt.parse_publish(backend.next_packet(), mqtt.V3_1_1).payload == b"gone"
    assert "no such session" in broker.refusal("control", "drop", "lamp")


@pytest.mark.parametrize(
    ("words", "options", "complaint"),
    [
        (["unrevoke", "--serial", "7777"], {}, "is in tls.revocation_list"),
        (["allow", "outlaw"], {}, "shut out by registry.deny"),
        (["allow", "a*b"], {}, "has a * inside"),
        (["disallow", "op*"], {}, "shut out your own"),
        (["revoke", "operator.pem"], {}, "shut out your own"),
        (["revoke", "ca.pem"], {}, "is a root"),
        (["revoke", "operator.key"], {}, "private key"),
        (["revoke", "--serial", "xyz"], {}, "no serial number"),
        (["disallow", "x"], {"sign": "other.key"}, "not signed by the key in control.public_key"),
    ],
)
def test_a_refusal_names_its_cause(broker, words, options, complaint, monkeypatch):
    channel.write_key(broker.folder / "other.key")
    monkeypatch.chdir(broker.folder)
    words = [broker.folder / word if (broker.folder / word).exists() else word for word in words]
    assert complaint in broker.refusal("control", *words, **options)


def test_whoever_shuts_themselves_out_still_gets_the_answer(broker):
    leaver = broker.credential("operator-2")
    assert broker.control("revoke", leaver.cert_path, "--force", holder=leaver)["changed"]
    assert not broker.admits(leaver)


def test_a_signature_holds_for_one_nonce_command_payload_and_identity(broker):
    client, colleague = broker.join("operator", client_id=""), broker.join("operator-3")
    message = signed(broker.key, take_nonce(client), channel.DISALLOW, b"victim")
    other_nonce = message[:2] + take_nonce(client) + message[34:]
    for forged in message[:-1] + b"x", b"\1\3" + message[2:], other_nonce:
        assert ask(client, forged) == (
            REFUSED,
            b"it is not signed by the key in control.public_key",
        )
    assert ask(colleague, message) == (REFUSED, b"the nonce is of another broker, boot or identity")
    assert ask(client, message)[0] == DONE
    assert ask(client, message) == (REFUSED, b"the nonce has been used")
    for malformed in b"", b"\1", b"\1\0\0", message[:90], b"\2\0":
        assert ask(client, malformed)[0] == REFUSED
    for command in [*range(1, channel.LIST), *range(channel.UPLOAD, 18), 200]:
        assert ask(client, signed(broker.key, take_nonce(client), command, b"\xff"))[0] == REFUSED


def test_the_channel_is_closed_to_all_but_the_listed_certificates(broker):
    strangers = [broker.dial(broker.credential(name)) for name in ("device", "backend", "watcher")]
    strangers += [broker.dial(broker.factory.client("operator").write(broker.folder, "new"))]
    strangers += [broker.dial(None), broker.dial_plain()]
    operator = broker.join("operator", client_id="")
    for stranger in strangers:
        stranger.log_in("", properties=(), login=("operator", PASSWORD))
        stranger.send(mqtt.subscribe("#", "$urmqtt/#", "$share/g/$urmqtt/+", properties=()))
        stranger.next_packet()
    for stranger in strangers:
        message = signed(broker.key, take_nonce(operator), channel.DISALLOW, b"prey")
        stranger.send(mqtt.publish(channel.TOPIC, message, 1, properties=()))
        stranger.expect(mqtt.acknowledgement(mqtt.PUBACK, 1, 0x87))
    assert "prey" not in broker.run("control", "list").stdout
    for stranger in strangers:
        stranger.expect_nothing()
    heir = broker.dial(broker.operator)
    heir.send(mqtt.connect("", will=(channel.TOPIC, "x")))
    heir.expect(mqtt.connack(5))


def test_orders_outlast_a_kill_and_nonces_do_not(tmp_path):
    settings = 'registry = { mode = "allowlist", allow = ["old-*", "shelly", "backend"] }\n'
    broker, disk = Controlled(tmp_path, settings), make_disk(tmp_path / "disk")
    stolen, wild, new = map(broker.credential, ["old-1", "old-2", "new-1"])
    with broker.hosted(disk=disk):
        broker.join("old-3", clean=False).close()
        unsent = signed(broker.key, take_nonce(broker.join("operator")), channel.ALLOW, b"*")
        assert not broker.admits(new)
        for words in ["revoke", stolen.cert_path], ["disallow", "old-2"], ["allow", "new-1"]:
            broker.control(*words)
        broker.control("remove-account", "shelly")
        broker.control("set-account", "backend", input="changed\n")
        assert "allow_unrevoke is false" in broker.refusal("control", "unrevoke", stolen.cert_path)
        broker.control("drop", "old-3")
        broker.machine.kill()
    with broker.hosted(cores=4, disk=disk):
        assert list(map(broker.admits, [stolen, wild, new])) == [False, False, True]
        logins = [("shelly", PASSWORD), ("backend", PASSWORD), ("backend", "changed")]
        assert [broker.admits(None, login) for login in logins] == [False, False, True]
        broker.join("old-3", clean=False, present=False)
        assert ask(broker.join("operator"), unsent)[0] == REFUSED


def test_revocations_reach_busy_cores_without_a_race(tmp_path):
    broker = Controlled(tmp_path, "limits.max_packet_size = 400\n")
    holders = [broker.credential(f"device-{n}") for n in range(40)]
    (tmp_path / "all.crl").write_bytes(broker.ca.crl(*holders[1:]).public_bytes(Encoding.DER))
    with broker.hosted(cores=4, program=BIN / "urmqtt-hosted.races"):
        clients, is_over = list(map(broker.enter, holders[1:])), threading.Event()

        def come_and_go():
            while not is_over.is_set():
                outcomes.append(broker.admits(holders[0]))

        outcomes, visitor = [], threading.Thread(target=come_and_go)
        visitor.start()
        result = broker.run("control", "revoke", tmp_path / "all.crl")
        is_over.set()
        visitor.join()
        assert result.stdout == "revoked 39 certificates; 39 clients disconnected\n"
        assert "ends at its next boot" in result.stderr
        assert all(map(is_cut, clients)) and all(outcomes)


def test_a_booted_image_cuts_mosquitto_and_remembers_it(tmp_path):
    broker = Controlled(tmp_path)
    disk = make_disk(broker.pack("broker.iso", "--iso", TEMPLATE))
    drive = ["-smp", "2", "-drive", f"if=virtio,format=raw,file={disk}"]
    stolen, broker.popen = broker.credential("meter"), subprocess.Popen
    for is_first in True, False:
        with Guest(None, medium=None, address=f"{ADDRESS}/24", extra=drive) as guest:
            guest.skip_menu()
            guest.wait_for("URMQTT READY")
            broker.where = "127.0.0.1", guest.port
            if is_first:
                options = ["-d", "-V", "5", "-t", "devices/meter/cmd/#"]
                with broker.mosquitto("mosquitto_sub", stolen, *options) as subscriber:
                    next(line for line in subscriber.stdout if b"SUBACK" in line)
                    assert broker.control("revoke", stolen.cert_path)["disconnected"] == 1
                    assert b"DISCONNECT (135)" in subscriber.communicate(timeout=DEADLINE_S)[0]
            assert broker.mosquitto_pub(stolen, "-t", "devices/meter/x", "-m", "x")[0] != 0
            guest.wait_for("CN=meter: its serial number .* is in tls.revocation_list")

"""A new configuration for a broker that goes on running."""

import json
import re
import subprocess
import threading

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from tests import accounts, mqtt, pki
from tests.paths import BIN, ROOT
from tests.system import control_kit as channel
from tests.system.broker_kit import PASSWORD
from tests.system.control_kit import REFUSED, Controlled, command, is_cut, make_disk
from tests.system.disk_tool import Disk
from tests.system.guest import DEADLINE_S
from tests.system.hosted import ADDRESS, Hosted
from tests.system.images import make_blob, raw_public_key
from tests.system.namespace import Namespace

PLAIN = 'plaintext = { enabled = true, allow_from = ["192.0.2.0/24"] }\n'
DENY_ALL = 'acl.rule = [{ ids = ["*"], topics = ["$urmqtt/#"], access = "deny" }]\n'
SHOW_PIN = f"""openssl s_client -connect {ADDRESS}:8883 | openssl x509 -pubkey -noout |
    openssl pkey -pubin -outform DER | sha256sum"""


def secret_of(holder):
    return holder.key.private_numbers().private_value.to_bytes(32, "big")


def memory_holds(process, secret):
    with (
        open(f"/proc/{process.pid}/maps") as maps,
        open(f"/proc/{process.pid}/mem", "rb") as memory,
    ):
        for span in re.findall(r"(\w+)-(\w+) rw", maps.read()):
            start, end = (int(address, 16) for address in span)
            for at in range(start, min(end, start + (128 << 20)), 16 << 20):
                memory.seek(at)
                if secret in memory.read(min(end - at, (16 << 20) + 32)):
                    return True
    return False


@pytest.mark.parametrize("program", ["checked", "races"])
def test_a_certificate_is_renewed_under_load_and_nobody_notices(tmp_path, program):
    broker = Controlled(tmp_path, 'tls.min_version = "1.2"\n')
    # ThreadSanitizer makes system calls that the database's sandbox forbids.
    disk = make_disk(tmp_path / "disk") if program == "checked" else None
    visitor, is_over, outcomes = broker.credential("visitor"), threading.Event(), []

    def come_and_go():
        while not is_over.is_set():
            outcomes.append(broker.admits(visitor))

    def feed(publisher):
        while not is_over.is_set():
            publisher.stdin.write(b"%d\n" % len(sent))
            publisher.stdin.flush()
            sent.append(next(line for line in reader.stdout if line[:1].isdigit()))
        publisher.stdin.close()

    sent, stream = [], ["-q", "1", "-t", "devices/meter/telemetry/x"]
    with (
        broker.hosted(cores=3, disk=disk, program=BIN / f"urmqtt-hosted.{program}"),
        broker.mosquitto("mosquitto_sub", broker.credential("backend"), "-d", *stream) as reader,
    ):
        next(line for line in reader.stdout if b"SUBACK" in line)
        idle = [broker.join(f"idle-{n}") for n in range(20)]
        with broker.mosquitto("mosquitto_pub", broker.credential("meter"), "-l", *stream) as writer:
            threads = [
                threading.Thread(target=come_and_go),
                threading.Thread(target=feed, args=[writer]),
            ]
            for thread in threads:
                thread.start()
            try:
                for kind in "rsa2048", "p256":
                    printed = broker.run(
                        "push", broker.configure("b.blob", *broker.renew(key=kind))
                    )
                    assert broker.served_certificate() == broker.server.der
            finally:
                is_over.set()
                for thread in threads:
                    thread.join()
        assert printed.stdout.endswith(
            f"0 clients disconnected\nfingerprint {broker.fingerprint}\n"
        )
        assert re.findall(r"^(.) (tls.\w+)", printed.stdout, re.MULTILINE) == [
            (sign, key) for key in ("tls.cert", "tls.key") for sign in "-+"
        ]
        assert sent == [b"%d\n" % n for n in range(len(sent))] and sent and all(outcomes)
        for client in idle:
            client.expect_nothing()
        assert "warning" not in broker.machine.log
        if disk is None:
            return
        broker.machine.kill()
    assert Disk(disk).info()["image"] is None
    with broker.hosted(disk=disk):
        assert re.findall("config: fingerprint (.*)", broker.machine.log) == [broker.fingerprint]
        assert broker.served_certificate() == broker.server.der
        assert "# no difference" in broker.run("push", tmp_path / "b.blob").stdout
    (tmp_path / "config.toml").write_text('name = "x"\n' + (tmp_path / "config.toml").read_text())
    with broker.hosted(disk=disk):
        assert broker.served_certificate() != broker.server.der


def test_only_those_whom_the_new_rules_exclude_are_dropped(tmp_path):
    partner = pki.make_ca("partner").write(tmp_path)
    broker = Controlled(tmp_path, PLAIN + 'acl.service_ids = ["backend", "demoted"]\n')
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace('["ca.pem"]', '["ca.pem", "partner.pem"]'))
    stolen = broker.credential("stolen")
    (tmp_path / "ca.crl").write_bytes(broker.ca.crl(stolen).public_bytes(Encoding.PEM))
    with broker.hosted(cores=2):
        losers = [broker.enter(stolen), broker.enter(partner.client("guest").write(tmp_path))]
        losers += [broker.join("banned"), broker.dial(None), broker.dial_plain()]
        losers[3].log_in("shelly", login=("shelly", PASSWORD))
        losers[4].log_in("backend", login=("backend", PASSWORD))
        user, device, backend = broker.dial(None), broker.join("device"), broker.watch("devices/#")
        user.log_in("backend", login=("backend", PASSWORD))
        demoted, away = broker.join("demoted"), broker.join("away", clean=False)
        for client, topics in (demoted, "devices/#"), (away, "devices/away/cmd/#"):
            client.send(mqtt.subscribe(topics))
            client.expect(mqtt.suback(1))
        away.send(mqtt.packet(0xE0, b""))
        is_cut(away)
        demoted.send(mqtt.publish("devices/away/cmd/secret", b"x", 1))
        backend.next_packet(), demoted.next_packet(), demoted.next_packet()

        lines = (tmp_path / "accounts").read_text().splitlines()[1:]
        (tmp_path / "accounts").write_text("\n".join([*lines, accounts.line("plug", "new")]))
        edits = [(', "partner.pem"', ""), (', "demoted"', ""), ("192.0.2.0/24", "10.0.0.0/8")]
        more = """
            tls.revocation_list = ["ca.crl"]
            registry.deny = ["banned"]
            acl.rule = [{ ids = ["away"], topics = ["devices/away/cmd/secret"], access = "deny" }]
            limits.max_packet_size = 1500
            observability.log_level = "debug"
        """
        blob = broker.configure("b.blob", *edits, more=more)
        dry = broker.run("push", blob, "--dry-run").stdout
        assert "+ registry.deny: " in dry and broker.fingerprint not in dry
        assert re.findall(r'^(.) accounts.file: "(\w+)', dry, re.MULTILINE) == [
            ("-", "shelly"),
            ("+", "plug"),
        ]
        losers[0].expect_nothing()

        pushed = broker.run("push", blob, "--json")
        assert "ends at its next boot" in pushed.stderr
        assert json.loads(pushed.stdout).items() >= {"way": "live", "disconnected": 5}.items()
        assert all(map(is_cut, losers)) and broker.admits(None, ("plug", "new"))
        device.send(mqtt.publish("devices/device/x", b"1"))
        assert mqtt.parse_publish(backend.next_packet(), mqtt.V3_1_1).payload == b"1"
        for client in user, demoted, broker.join("away", clean=False, present=True):
            client.expect_nothing()
        device.send(mqtt.publish("devices/device/x", bytes(1500)))
        assert is_cut(device)
        broker.machine.wait_for("debug mqtt: device: gone")
        assert "disconnected" in broker.run("push", broker.configure("c.blob")).stdout


def test_a_higher_limit_keeps_to_a_clients_receive_maximum(tmp_path):
    broker = Controlled(tmp_path, "limits.max_inflight_qos1 = 2\n")
    with broker.hosted():
        backend = broker.join("backend", properties=[("receive_maximum", 2)])
        backend.send(mqtt.subscribe("devices/#", properties=()))
        backend.next_packet()
        broker.run("push", broker.configure("b.blob", ("qos1 = 2", "qos1 = 9")))
        device = broker.join("device")
        for number in range(1, 5):
            device.send(mqtt.publish("devices/device/x", b"", number))
            device.expect(mqtt.puback(number))
        backend.next_packet(), backend.next_packet()
        backend.expect_nothing()


def test_a_password_that_a_push_has_replaced_never_comes_back(tmp_path):
    broker, disk = Controlled(tmp_path), make_disk(tmp_path / "disk")
    (tmp_path / "more").write_text(accounts.line("plug", "second"))
    with broker.hosted(disk=disk):
        broker.control("set-account", "plug", input="first\n")
        broker.run("push", broker.configure("b.blob", ('"accounts"', '"more"')))
        assert broker.admits(None, ("plug", "second"))
        broker.run("push", broker.configure("b.blob"))
        assert not broker.admits(None, ("plug", "first"))
    with broker.hosted(disk=disk):
        assert not broker.admits(None, ("plug", "first"))


def test_a_journal_that_did_not_start_with_the_boot_takes_another(tmp_path):
    broker = Controlled(tmp_path, "storage.telemetry_topics = []\n")
    with broker.hosted():
        blob = broker.configure("b.blob", ("topics = []", 'topics = ["#"]'))
        assert "booted without a journal" in broker.refusal("push", blob)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    broker = Controlled(tmp_path_factory.mktemp("push"))
    channel.write_key(broker.folder / "other.key")
    pki.make_ca("other").write(broker.folder, "other-ca")
    with broker.hosted():
        yield broker
        assert broker.machine.log.count("config: fingerprint") == 1


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (('"control.pub"', '"other.pub"'), "lock you out: control.public_key is not the key"),
        (('["operator*"]', '["chief"]'), "lock you out: control.service_ids leaves operator out"),
        (('["ca.pem"]', '["other-ca.pem"]'), "lock you out: client certificate CN=operator"),
        (
            (channel.CONTROL, channel.CONTROL + DENY_ALL),
            "lock you out: acl.rule leaves operator out",
        ),
        ((channel.CONTROL, channel.CONTROL + "limits.max_packet_size = 128\n"), "of 1024 or more"),
        ((channel.CONTROL, ""), "lock you out: it switches the control channel off"),
        ((channel.CONTROL, channel.CONTROL + 'name = "x"\n'), "name takes a reboot"),
        (
            (channel.CONTROL, channel.CONTROL + "memory.min_free_mb = 65536\n"),
            "MB of memory are free",
        ),
    ],
)
def test_an_unwise_push_is_refused(broker, edit, complaint):
    assert complaint in broker.refusal("push", broker.configure("b.blob", edit))


def test_the_broker_checks_for_itself(broker):
    client, folder = broker.join("operator"), broker.folder
    sound = broker.configure("b.blob", *broker.renew()).read_bytes()
    expired = broker.ca.server(not_after=pki.days(-1))

    def reason(blob, announced=None):
        command(client, broker.key, channel.UPLOAD, channel.piece(blob))
        order = channel.order(client, broker.key, announced or blob)
        status, text = command(client, broker.key, channel.APPLY, order)
        assert status == REFUSED
        return text.decode()

    def blob_with(settings):
        return make_blob(folder / "made.blob", settings).read_bytes()

    assert "damaged or incomplete" in reason(sound[:-9] + b"x" + sound[-8:], announced=sound)
    assert reason(sound[:-20])
    assert "tls.key: the key does not belong" in reason(blob_with({301: expired.key_der}))
    assert "tls.cert expired" in reason(blob_with({300: [expired.der], 301: expired.key_der}))
    assert "takes a reboot" in reason(blob_with({}))
    assert b"out of step" in command(client, broker.key, channel.UPLOAD, channel.piece(sound, 5))[1]
    assert b"in between" in command(client, broker.key, channel.APPLY, bytes(64))[1]
    assert "not signed by" in broker.refusal("push", folder / "b.blob", sign="other.key")
    assert "no boot slots" in broker.refusal("control", "rollback")
    description = command(client, broker.key, channel.DESCRIBE)[1]
    assert (folder / "server.key.der").read_bytes()[36:68] not in description


def test_a_pushed_key_is_in_one_place_and_then_in_none(tmp_path):
    broker = Controlled(tmp_path, 'storage.telemetry_topics = ["#", "$urmqtt/#"]\n')
    disk = make_disk(tmp_path / "disk")
    with broker.hosted(cores=2, disk=disk, program=BIN / "urmqtt-hosted"):
        listener = broker.join("operator", client_id="")
        listener.send(mqtt.subscribe(channel.ANSWER))
        listener.expect(mqtt.suback(1))
        broker.run("push", broker.configure("b.blob", *broker.renew()))
        first = secret_of(broker.server)
        assert memory_holds(broker.machine.process, first) and disk.read_bytes().count(first) == 2
        broker.run("push", broker.configure("b.blob", *broker.renew()))
        assert not memory_holds(broker.machine.process, first) and first not in disk.read_bytes()
        assert first.hex() not in broker.machine.log
        listener.expect_nothing()


def test_the_documented_hook_renews_a_certificate_that_has_expired(tmp_path):
    broker = Controlled(tmp_path)
    old = broker.ca.server(san=[ADDRESS], not_after=pki.days(-1))
    settings = {200: 1, 201: bytes([192, 0, 2, 2, 24]), 300: [old.der], 301: old.key_der}
    settings |= {400: [broker.ca.der], 1100: raw_public_key(broker.key), 1101: ["operator"]}
    live = tmp_path / "live"
    broker.ca.server(san=[ADDRESS]).write(live, "fullchain")
    (live / "fullchain.key").rename(live / "privkey.pem")
    old.write(tmp_path, "in-force")
    hook = re.search(r"```sh\n(#!/bin/sh.*?)```", (ROOT / "docs/push.md").read_text(), re.DOTALL)[1]
    hook = hook.replace("/etc/urmqtt", str(tmp_path)).replace("mqtt.example.org", ADDRESS)
    (tmp_path / "pki").symlink_to(".")
    with (
        Namespace() as namespace,
        Hosted(namespace, make_blob(tmp_path / "old", settings)) as machine,
    ):
        broker.where, broker.popen = (ADDRESS, 8883), namespace.popen
        assert "--pin" in broker.refusal("push", broker.configure("b.blob"))
        environment = ["env", f"PATH={BIN}:/usr/bin:/bin", f"RENEWED_LINEAGE={live}"]
        for _ in range(2):
            printed = namespace.run([*environment, "sh", "-c", hook]).stdout
        machine.wait_for("config: " + printed.splitlines()[-1])
        assert broker.control("list") == []


def test_an_image_without_a_secret_waits_for_its_first_push(tmp_path):
    broker = Controlled(tmp_path, PLAIN + 'acl.operator_ids = ["watcher"]\n')
    whole, config = broker.configure("whole.blob"), tmp_path / "config.toml"
    keyless = re.sub(r"tls.(cert|key) = .*", "", config.read_text())
    config.write_text(keyless)
    with pytest.raises(subprocess.CalledProcessError):
        broker.pack("with-accounts.blob")
    config.write_text(re.sub("accounts.file = .*", "", keyless))
    with broker.hosted():
        pin = broker.machine.wait_for("^enrolment: key fingerprint (.{64})$")[1]
        shown = broker.namespace.run(["sh", "-c", SHOW_PIN], input="", timeout=DEADLINE_S).stdout
        assert shown.startswith(pin)
        for name in "device", "backend", "watcher":
            with channel.context_of(broker.credential(name)).wrap_socket(
                broker.connect(broker.where)
            ) as stream:
                stream.sendall(mqtt.connect(name))
                assert stream.recv(4) == mqtt.connack(5)
        assert "--pin" in broker.refusal("push", whole)
        broker.refusal("push", whole, trust=["--pin", pin[::-1]])
        assert "operator" not in broker.machine.log
        assert broker.fingerprint in broker.run("push", whole, trust=["--pin", pin]).stdout
        assert broker.admits(broker.credential("device")) and broker.admits(
            None, ("shelly", PASSWORD)
        )
        broker.dial_plain().log_in("shelly", login=("shelly", PASSWORD))

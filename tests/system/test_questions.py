"""`clients` and `telemetry` against a running broker, and who else may ask."""

import base64
import csv
import io
import os
import random
import re
import ssl
from datetime import datetime

import pytest

from tests import mqtt, pki
from tests.paths import BIN
from tests.system.asking import ask, clients, records
from tests.system.broker_kit import PASSWORD, Broker
from tests.system.disk_tool import MIB, Disk
from tests.system.hosted import CHECKED

NOT_AUTHORIZED = 0x87
SETTINGS = """
acl.client_id = "any"
trust.bootstrap = ["factory.pem"]
plaintext.enabled = true
plaintext.allow_from = ["0.0.0.0/0"]
plaintext.allow_from_anywhere = true
"""
QUIET = 'observability.log_level = "error"\n'


def make_broker(folder, settings=""):
    broker = Broker(folder, SETTINGS + settings)
    broker.factory = pki.make_ca("factory").write(folder)
    return broker


@pytest.fixture(name="broker", scope="module")
def broker_fixture(tmp_path_factory):
    with make_broker(tmp_path_factory.mktemp("questions")).hosted(2) as broker:
        yield broker


def record(broker, name, *payloads):
    device = broker.join(name)
    for payload in payloads:
        device.send(mqtt.publish(f"devices/{name}/telemetry/t", payload, 1))
        device.expect(mqtt.puback(1))
    device.close()


def payloads(found):
    decode = {"text": str.encode, "base64": base64.b64decode}
    return [decode[each["encoding"]](each["payload"]) for each in found]


def check_both_commands(broker):
    sleeper = broker.join("sleeper", clean=False)
    sleeper.send(mqtt.subscribe("devices/sleeper/cmd"), mqtt.DISCONNECT)
    sleeper.expect(mqtt.suback(1))
    sleeper.expect_end()
    backend = broker.join("backend", client_id="büro 1", keep_alive=77, properties=[])
    backend.send(mqtt.publish("devices/sleeper/cmd", b"wake", 1, properties=[]))
    backend.expect(mqtt.puback(1))
    with pytest.raises(ssl.SSLError, match="EXPIRED"):
        broker.dial(broker.credential("pump-7", not_after=pki.days(-1))).read(1)

    found = clients(broker)
    first, second = found["connected"]
    assert (first["identity"], second["identity"]) == ("backend", "operator")
    assert (first["client_id"], first["version"], first["keep_alive_s"]) == ("büro 1", "5.0", 77)
    assert re.fullmatch(r"192\.0\.2\.\d+", first["address"])
    (away,) = found["away"]
    assert (away["identity"], away["proof"], away["queued"]) == ("sleeper", "certificate", 1)
    times = [away["last_seen"], first["last_seen"], found["time"]]
    assert datetime.fromisoformat(times[2]) > datetime.fromisoformat(times[0])
    (refused,) = found["refused"]
    assert re.search("refused by TLS: .*CN=pump-7.*expired", refused["cause"])

    sent = [b"21.5", random.Random(1).randbytes(200_000), b"", b"a\nend more=0\n"]
    record(broker, "meter", *sent)
    assert payloads(records(broker, "--since", "1h")) == sent


@pytest.mark.parametrize(("cores", "program"), [(1, CHECKED), (4, BIN / "urmqtt-hosted.races")])
def test_both_commands_whatever_the_log_level(tmp_path, cores, program):
    with make_broker(tmp_path, QUIET).hosted(cores, program=program) as broker:
        check_both_commands(broker)


def test_both_commands_on_a_booted_image(tmp_path):
    with make_broker(tmp_path).booted("bios") as broker:
        check_both_commands(broker)


def test_a_table_of_many_pages_and_its_filters(broker):
    names = [f"{number:03}" + "x" * 250 for number in range(300)]
    crowd = [broker.dial_plain() for _ in range(3)]
    for client, name in zip(crowd, ["b\\", "a", "c"], strict=True):
        client.log_in(name, login=("shelly", PASSWORD))
    hive = broker.credential("hive")
    for name in names:
        bee = broker.dial(hive)
        bee.log_in(name, clean=False)
        bee.send(mqtt.DISCONNECT)
        bee.expect_end()
        bee.close()
    away = clients(broker, "--prefix", "hi", "--only", "away")["away"]
    assert [each["client_id"] for each in away] == names
    table = ask(broker, "clients", "--identity", "shelly").stdout
    assert re.sub(r"\ds ago", "0s ago", table).splitlines() == [
        "3 connected",
        "IDENTITY  PROOF  CLIENT ID  ADDRESS    "
        "MQTT   KEEP-ALIVE  SEEN    SUBS  QUEUED  UNACKED  BYTES",
        *(
            f"shelly    plain  {name:9}  192.0.2.1  "
            "3.1.1  60          0s ago  0     0       0        0"
            for name in ["a", "b\\x5c", "c"]
        ),
        *["", "0 away", "", "0 refused"],
    ]


def test_mosquitto_rr_can_ask_and_no_subscriber_hears_the_answer(broker):
    listener = broker.join("operator", client_id="listener")
    listener.send(mqtt.subscribe("$SYS/answer/#", "$SYS/ask/#"))
    listener.expect(mqtt.suback(1, 1))
    record(broker, "gauge", b"7 bar")
    for name, question, pattern in [
        ("clients", "identity=operator", r'connected identity="operator" .*client_id="listener"'),
        ("telemetry", "topic=devices/gauge/#", r'telemetry/t" size=5\n7 bar\nend cursor='),
        ("weather", "", r'^error text="there is no such question'),
    ]:
        options = ["-t", f"$SYS/ask/{name}", "-e", f"$SYS/answer/{name}", "-m", question]
        with broker.mosquitto("mosquitto_rr", broker.credential("operator"), *options) as process:
            assert re.search(pattern, process.communicate()[0].decode())
    listener.expect_nothing()


@pytest.mark.parametrize("kind", ["device", "service", "password", "bootstrap", "plain"])
def test_nobody_else_may_ask(broker, kind):
    def dial():
        if kind == "plain":
            return broker.dial_plain()
        if kind == "bootstrap":
            return broker.dial(broker.factory.client("operator").write(broker.folder, "newcomer"))
        name = {"device": "lamp", "service": "backend"}.get(kind)
        return broker.dial(name and broker.credential(name))

    login = ("operator", PASSWORD) if kind in ("password", "plain") else None
    client = dial()
    client.log_in(kind, login=login, properties=[])
    for name in "clients", "telemetry":
        client.send(mqtt.publish(f"$SYS/ask/{name}", properties=[]))
        client.send(mqtt.publish(f"$SYS/ask/{name}", b"", 1, properties=[]))
        client.expect(mqtt.acknowledgement(mqtt.PUBACK, 1, NOT_AUTHORIZED))
    client.send(mqtt.subscribe("$SYS/answer/#", properties=[]))
    client.expect(mqtt.suback(NOT_AUTHORIZED, properties=[]))
    client.expect_nothing()
    testator = dial()
    testator.send(mqtt.connect("testator", login=login, will=("$SYS/ask/clients", b"")))
    testator.expect(mqtt.connack(5))


def test_not_even_an_operators_will_may_ask(broker):
    client = broker.dial(broker.credential("operator"))
    client.send(mqtt.connect("", will=("$SYS/ask/clients", b"")))
    client.expect(mqtt.connack(5))


def test_a_cursor_outlasts_a_kill_and_the_output_is_that_of_urmqtt_disk(tmp_path):
    broker, disk = make_broker(tmp_path), Disk(tmp_path / "disk.img")
    disk.path.touch()
    os.truncate(disk.path, 256 * MIB)
    follow = ["telemetry", "--format", "csv", "--cursor", tmp_path / "cursor", "--since", "1h"]
    largest = random.Random(2).randbytes(2_000_000 - 40)
    with broker.hosted(4, disk=disk.path):
        for number in range(6):
            record(broker, f"d{number}", b"=1+%d" % number, b"x" * 50_000)
        with open("/dev/full", "w") as full:
            assert "No space left" in ask(broker, *follow, stdout=full, status=1).stderr
        output = ask(broker, *follow).stdout
        record(broker, "camera", largest)
        broker.machine.kill()
    with broker.hosted(2, disk=disk.path):
        record(broker, "late", b"last")
        output += ask(broker, *follow).stdout
        assert ask(broker, *follow).stdout == ""
        two = records(broker, "--topic", "devices/late/#", "--topic", "devices/camera/#")
        assert payloads(two) == [largest, b"last"]
        before = records(broker, "--until", two[0]["time"], "--topic", "devices/d5/#")
        assert payloads(before)[0] == b"=1+5"
        assert records(broker, "--since", two[1]["time"]) == two[1:]
    assert output == disk.run("export-telemetry", "--format", "csv").stdout
    csv.field_size_limit(4 * MIB)
    assert len(list(csv.DictReader(io.StringIO(output)))) == 14

    with open(disk.path, "rb") as file:
        start = file.seek(disk.region_offsets()["journal"])
        disk.put(start + file.read(8 * MIB).index(largest[1000:1032]), bytes(32))
    with broker.hosted(disk=disk.path):
        result = ask(broker, "telemetry", status=1)
    assert "the journal is damaged" in result.stderr
    assert len(result.stdout.splitlines()) == 13


def test_a_cursor_of_another_journal_is_told_once(broker, tmp_path):
    record(broker, "scale", b"3 kg")
    cursor = tmp_path / "cursor"
    follow = ["telemetry", "--cursor", cursor, "--topic", "devices/scale/#"]
    cursor.write_text('cursor="1/0.5.1.4096"\n')
    result = ask(broker, *follow, status=1)
    assert "another journal" in result.stderr
    assert "3 kg" in result.stdout
    assert ask(broker, *follow).stdout == ""
    assert "give only one" in ask(broker, *follow, "--until", "1h", status=2).stderr
    cursor.write_text("my notes\n")
    assert "holds no cursor" in ask(broker, *follow, status=1).stderr
    assert cursor.read_text() == "my notes\n"

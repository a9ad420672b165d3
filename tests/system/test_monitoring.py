"""$SYS, the console topics, `status`, `logs`, syslog and statsd, against others' programs."""

import contextlib
import datetime
import json
import os
import re
import signal
import subprocess

import pytest

from tests import mqtt, pki
from tests.paths import BIN, TEMPLATE
from tests.system.broker_kit import PASSWORD, Broker
from tests.system.collectors import collectd, rsyslogd, wait_until
from tests.system.guest import Guest
from tests.system.hosted import ADDRESS, CHECKED
from tests.system.mosquitto import Mosquitto, write_config
from tests.system.namespace import Namespace

RACES = BIN / "urmqtt-hosted.races"
OUT, IN, ASK = "$SYS/console/out", "$SYS/console/in", "$SYS/ask/status"
NOT_AUTHORIZED = 0x87

# Each stranger has every right that a configuration can give.
OPEN_DOORS = """
trust.bootstrap = ["factory.pem"]
acl.device_subscribe = ["#"]
acl.device_publish = ["#"]
plaintext.enabled = true
plaintext.allow_from = ["192.0.2.0/24"]
plaintext.acl_subscribe = ["#"]
plaintext.acl_publish = ["#"]
"""


def command(broker, *arguments, name="operator"):
    holder = broker.credential(name)
    login = ["--host", ADDRESS, "--cafile", broker.ca.cert_path]
    login += ["--cert", holder.cert_path, "--key", holder.key_path]
    return [BIN / "urmqtt-config.checked", *arguments, *login]


def tool(broker, *arguments, check=True, **options):
    return broker.namespace.run(command(broker, *arguments, **options), check=check)


def status(broker):
    return json.loads(tool(broker, "status", "--json").stdout)


def say(broker, word):
    assert broker.mosquitto_pub(broker.credential("operator"), "-t", IN, "-m", word) == (0, "")


def subscriber(broker, *arguments):
    return broker.mosquitto("mosquitto_sub", broker.credential("operator"), *arguments)


def read_until(process, pattern):
    """The lines up to the first that matches."""
    lines = []
    for line in process.stdout:
        lines.append(line.decode().rstrip("\n"))
        if re.search(pattern, lines[-1]):
            return lines
    raise AssertionError(f"no {pattern!r} in {lines}")


def metrics_of(lines):
    pairs = (line.removeprefix("$SYS/broker/").split("=", 1) for line in lines)
    return dict(pairs)


def retained_metrics(broker):
    filters = ["-t", "$SYS/broker/#", "-t", OUT]
    with subscriber(broker, *filters, "-F", "%t=%p") as process:
        return metrics_of(read_until(process, re.escape(OUT))[:-1])


def provoke(broker, name, topic="forbidden"):
    """Causes one warning, and returns once that has been written."""
    with contextlib.closing(broker.join(name)) as device:
        device.send(mqtt.publish(topic))
        device.expect_nothing()


def test_mosquitto_s_topics_are_there_at_once_and_in_its_forms(tmp_path):
    with Broker(tmp_path, "").hosted(2) as broker:
        ours = retained_metrics(broker)
        config = write_config(tmp_path, "listener 1883\nallow_anonymous true\nsys_interval 1")
        with Mosquitto(broker.namespace, config):
            watch = ["mosquitto_sub", "-t", "$SYS/#", "-F", "%t=%p", "-W", 3]
            theirs = metrics_of(broker.namespace.run(watch, check=False).stdout.splitlines())
    assert len([name for name in theirs if name.startswith("load/")]) == 27
    assert set(theirs) <= set(ours)
    for name in set(theirs) & set(ours) - {"version"}:
        assert re.sub(r"^\d+|\d", "0", ours[name]) == re.sub(r"^\d+|\d", "0", theirs[name]), name
    assert re.fullmatch(r"urMQTT version \d\S+", ours["version"])
    assert f"config: fingerprint {ours['config/fingerprint']}\n" in broker.machine.log
    assert (ours["cores/count"], ours["cores/silent"], ours["storage/state"]) == ("2", "0", "ram")


@pytest.mark.parametrize(("cores", "program"), [(1, CHECKED), (4, RACES)], ids=["1", "4-tsan"])
def test_the_console_and_the_commands(tmp_path, cores, program):
    with Broker(tmp_path, "").hosted(cores, program=program) as broker:
        provoke(broker, "early")
        with subscriber(broker, "-t", OUT) as console:
            lines = read_until(console, "early: may not publish")
            say(broker, "log level debug")
            lines += read_until(console, "the log level is debug")
            assert f"console: operator at {Namespace.address} says: log level debug" in lines[-2]
            devices = [broker.join(f"d{number}") for number in range(40)]
            say(broker, "log level error")
            lines += read_until(console, "the log level is error")
            homes = re.findall(r"connected as d\d+ on core (\d)", "\n".join(lines))
            assert len(set(homes)) == cores
            provoke(broker, "unheard")
            say(broker, "x\nURMQTT READY")
            lines += read_until(console, "that is unknown")
        assert lines[-2].endswith(r"says: x\x0aURMQTT READY")
        broker.machine.wait_for("that is unknown")
        assert broker.machine.log.startswith("\n".join(lines))
        assert "unheard" not in broker.machine.log
        assert tool(broker, "logs").stdout.splitlines() == lines[-100:]

        follower = broker.popen(command(broker, "logs", "--follow"), stdout=subprocess.PIPE)
        read_until(follower, "that is unknown")
        say(broker, "status")
        read_until(follower, r"console: up \d+ s, 4\d clients, .* storage ram, health: ok")
        follower.send_signal(signal.SIGINT)
        assert follower.wait() == 0

        wait_until(lambda: status(broker)["clients/connected"] == len(devices) + 1, "did they go")
        figures = status(broker)
        assert figures["refusals/acl.device_publish"] == 2
        assert figures["handshakes/full"] == figures["connections/admitted"] > len(devices)
        summary = tool(broker, "status").stdout
        assert summary.startswith("health       ok\nbroker       urmqtt, urMQTT version ")
        assert "refused      2 by acl.device_publish\n" in summary
        for arguments in (["status"], ["logs"]):
            refused = tool(broker, *arguments, name="backend", check=False)
            assert (refused.returncode, refused.stdout) == (1, "")
            assert "acl.operator_ids" in refused.stderr


def doors(broker, factory):
    """For each stranger: a function that dials, and what it logs in with."""
    login = {"login": ("operator", PASSWORD)}
    newcomer = factory.client("operator").write(broker.folder, "newcomer")
    return [
        (lambda: broker.dial(broker.credential("device")), {}),
        (lambda: broker.dial(broker.credential("backend")), {}),
        (lambda: broker.dial(None), login),
        (lambda: broker.dial(newcomer), {}),
        (broker.dial_plain, login),
    ]


@pytest.mark.parametrize("denied", ["refuse", "filter"])
def test_every_route_is_closed_to_all_but_operators(tmp_path, denied):
    factory = pki.make_ca("factory").write(tmp_path)
    settings = f'{OPEN_DOORS}acl.denied_subscribe = "{denied}"\n'
    settings += 'acl.denied_publish = "drop"\n' if denied == "filter" else ""
    reserved = ["$SYS/#", "$SYS/+/+", OUT, "$SYS/answer/status", "$share/g/$SYS/#"]
    with Broker(tmp_path, settings).hosted(3) as broker:
        strangers = []
        for dial, login in doors(broker, factory):
            stranger = dial()
            stranger.log_in("", properties=[], **login)
            stranger.send(mqtt.subscribe(*reserved, "#", "+/console/out", properties=[]))
            outcomes = mqtt.body_of(stranger.next_packet())[3 : 3 + len(reserved)]
            assert set(outcomes) == {1 if denied == "filter" else NOT_AUTHORIZED}
            for topic in (IN, ASK, OUT, "$SYS/broker/version"):
                stranger.send(mqtt.publish(topic, b"reboot", 1, properties=[]))
                reason = 0 if denied == "filter" else NOT_AUTHORIZED
                stranger.expect(mqtt.acknowledgement(mqtt.PUBACK, 1, reason))
            strangers.append(stranger)

            with contextlib.closing(dial()) as testator:
                testator.send(mqtt.connect("", will=(IN, b"reboot"), properties=[], **login))
                assert testator.next_packet()[3] == reason

        with subscriber(broker, "-t", "$share/g/$SYS/#", "-t", OUT) as console:
            read_until(console, "URMQTT READY")
            say(broker, "status")
            read_until(console, "console: up ")
        for stranger in strangers:
            stranger.expect_nothing()
        assert "reboot" not in re.sub("end at a reboot", "", broker.machine.log)
        assert retained_metrics(broker)["version"].startswith("urMQTT")


@contextlib.contextmanager
def booted_in(namespace, broker):
    disk = broker.pack("broker.iso", "--iso", TEMPLATE)
    os.truncate(disk, 512 << 20)
    extra = ["-smp", "2", "-drive", f"if=none,id=disk,format=raw,file={disk}"]
    extra += ["-device", "virtio-blk-pci,drive=disk,bootindex=0"]
    extra += ["-netdev", f"tap,id=net,ifname={namespace.tap},script=no,downscript=no"]
    extra += ["-device", "virtio-net-pci,netdev=net,romfile="]
    with contextlib.ExitStack() as stack:
        guest = Guest(None, medium=None, card=None, extra=extra)
        namespace.call(stack.enter_context, guest)
        guest.wait_for("URMQTT READY")
        broker.namespace, broker.popen, broker.where = namespace, namespace.popen, (ADDRESS, 8883)
        broker.connect = lambda where: namespace.connect(*where)
        yield guest


def test_a_booted_image_reports_to_all_and_reboots_when_told(tmp_path):
    settings = f"""name = "plant-7"
        boot.menu_timeout_s = 0
        observability.syslog_udp = "{Namespace.address}"
        observability.metrics_udp = "{Namespace.address}"
    """
    broker = Broker(tmp_path, settings)
    broker.ca.server(san=[ADDRESS], not_after=pki.days(20.5)).write(tmp_path)
    with (
        Namespace() as namespace,
        rsyslogd(namespace, tmp_path) as syslog,
        collectd(namespace, tmp_path) as statsd,
        booted_in(namespace, broker) as guest,
        subscriber(broker, "-t", "$SYS/broker/refusals/#", "-v") as watcher,
    ):
        provoke(broker, "pump", "<0>1 \u00e4\u2028")

        def message_with(text):
            return wait_until(lambda: [m for m in syslog() if text in m["msg"]], text)[0]

        assert message_with("URMQTT READY")["syslogseverity-text"] == "notice"
        assert syslog()[0]["msg"].startswith("urMQTT ")
        refusal = message_with("pump: may not")
        sent = datetime.datetime.fromisoformat(refusal.pop("time"))
        assert abs(datetime.datetime.now(datetime.UTC) - sent).total_seconds() < 120
        assert refusal == {
            "protocol-version": "1",
            "syslogfacility-text": "daemon",
            "syslogseverity-text": "warning",
            "hostname": "plant-7",
            "app-name": "urmqtt",
            "structured-data": "-",
            "msg": "\ufeffmqtt: pump: may not publish to <0>1 \u00e4\\xe2\\x80\\xa8 "
            "(acl.device_publish)",
        }

        figures = status(broker)
        assert figures["health/summary"] == "tls.cert expires within 30 days"
        assert figures["certificate/days_left"] == 20
        assert (figures["storage/state"], figures["storage/disk/size"]) == ("disk", 512 << 20)
        assert 0 < figures["storage/database/used"] < figures["storage/database/capacity"]
        assert "storage: on disk" in guest.serial
        assert "pump: may not" in tool(broker, "logs").stdout

        read_until(watcher, r"^\$SYS/broker/refusals/acl.device_publish 1$")
        wait_until(lambda: statsd("derive-plant-7.refusals.acl.device_publish") == 1, "counted")
        wait_until(lambda: statsd("gauge-plant-7.cores.1.heap"), "did the last gauge come")
        assert statsd("gauge-plant-7.memory.total") == figures["memory/total"]

        say(broker, "reboot")
        message_with("console: restarting")
        guest.wait_until(guest.has_reset, "did it reset")

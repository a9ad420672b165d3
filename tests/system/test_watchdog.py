"""Handlers that take too long or never end (tests/kernel/dawdler.c), and machines that stall."""

import contextlib
import itertools
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests import mqtt
from tests.paths import BIN
from tests.system.boot_kit import KERNEL, Site, master
from tests.system.boot_kit import TEST_KERNEL as X86_64_KERNEL
from tests.system.broker_kit import Broker
from tests.system.guest import Guest
from tests.system.hosted import ADDRESS, STATIC_NETWORK, Hosted
from tests.system.mqtt_client import PlainClient
from tests.system.namespace import Namespace
from tests.system.test_aarch64 import TEST_KERNEL as AARCH64_KERNEL
from tests.system.test_aarch64 import virt

MACHINES = ["x86_64", "aarch64", "hosted"]
STALL_S = 1
STUCK_S = 10

# Far above an honest handler under emulation, and far below the stall.
BUDGET_MS = 300
SETTINGS = f"""
plaintext.enabled = true
plaintext.allow_from = ["192.0.2.0/24"]
plaintext.auth = "anonymous"
watchdog.handler_budget_ms = {BUDGET_MS}
"""
OVERRUN = (
    r"watchdog: core \d spent over \d+ ms on a client's input, "
    rf"and watchdog.handler_budget_ms is {BUDGET_MS}; "
)


def children_of(parent):
    count = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # it has ended meanwhile
            count += f"\nPPid:\t{parent}\n".encode() in status.read_bytes()
    return count


class Booted:
    def __init__(self, guest):
        self.guest, self.process = guest, guest.process
        self.wait_for, self.connect = guest.wait_for, guest.connect
        guest.wait_for("URMQTT READY")

    def expect_reset(self):
        start = time.monotonic()
        self.guest.wait_until(self.guest.has_reset, "reset")
        assert time.monotonic() - start < 30, "as slow as after a fatal error"
        assert "fatal error" not in self.guest.serial


class Process:
    def __init__(self, hosted):
        self.process, self.wait_for = hosted.process, hosted.wait_for
        self.connect = lambda: hosted.namespace.connect(ADDRESS, 1883)

    def expect_reset(self):
        self.wait_for("(?s); restarting$.*^URMQTT READY$")
        join(self, "afterwards").close()
        assert children_of(self.process.pid) == 1, "the old sandbox is left"


@contextlib.contextmanager
def started(folder, kind, action, cores, gic=3, words="none"):
    site = Site(folder)
    settings = f'{SETTINGS}watchdog.action = "{action}"\n{STATIC_NETWORK}'
    options = {"address": f"{ADDRESS}/24", "guest_port": 1883, "memory_mb": 128}
    if kind == "hosted":
        image, program = site.pack(settings), BIN / "urmqtt-hosted.dawdler"
        disk = folder / "disk"
        with disk.open("wb") as zeros:
            zeros.truncate(1 << 30)
        with (
            Namespace() as inside,
            Hosted(inside, image, cores=cores, program=program, disk=disk) as hosted,
        ):
            yield Process(hosted)
    elif kind == "x86_64":
        slot = site.slot_of(site.pack(settings))
        extra = ["-initrd", slot, "-smp", str(cores), "-append", words]
        with Guest(X86_64_KERNEL, medium="kernel", extra=extra, **options) as guest:
            yield Booted(guest)
    else:
        kernel = ["--aarch64-kernel", AARCH64_KERNEL, "--cmdline", words]
        image = site.pack(settings, template=master(folder / "test.iso", KERNEL, *kernel))
        with virt(image, f"gic-version={gic}", cores, **options) as guest:
            yield Booted(guest)


def join(machine, name):
    client = PlainClient(machine.connect())
    client.log_in(name, properties=[])
    return client


def order(client, word):
    client.send(mqtt.unsubscribe(word, properties=[]))


def expect_service(client):
    assert mqtt.kind_of(client.next_packet()) == mqtt.UNSUBACK
    client.expect_nothing()


def dawdle(machine, client):
    order(client, "!dawdle")
    assert int(machine.wait_for(r"dawdled for (\d+) ms")[1]) >= BUDGET_MS


def survive_stall(machine, client):
    """Under SIGSTOP the guest's clocks run on, as they do when its processor is stolen."""
    order(client, "!linger")
    machine.wait_for("lingering")
    if isinstance(machine, Booted):
        machine.guest.qmp("stop")
        time.sleep(STALL_S)
        machine.guest.qmp("cont")
    machine.process.send_signal(signal.SIGSTOP)
    time.sleep(STALL_S)
    machine.process.send_signal(signal.SIGCONT)
    assert machine.wait_for(r"lingered, with (\d+) overruns")[1] == "0"
    expect_service(client)


def be_given_up(machine, client, word, verdict):
    start = time.monotonic()
    order(client, word)
    core = machine.wait_for(r"hanging on core (\d)")[1]
    machine.wait_for(f"watchdog: core {core} {verdict} in a client's input; restarting")
    assert isinstance(machine, Process) or time.monotonic() - start >= STUCK_S - 1
    machine.expect_reset()


def log_and_then_hang(folder, kind):
    with started(folder, kind, "log", cores=1, gic=2) as machine:
        client = join(machine, "slow")
        dawdle(machine, client)
        machine.wait_for(f"info {OVERRUN}overruns so far: 1")
        expect_service(client)
        be_given_up(machine, client, "!hang", "is stuck")


def drop_and_then_freeze(folder, kind):
    with started(folder, kind, "drop", cores=3) as machine:
        honest, slow = join(machine, "honest"), join(machine, "slow")
        survive_stall(machine, honest)
        dawdle(machine, slow)
        slow.read(1000)  # what comes before the end depends on its session's core
        slow.expect_end()
        machine.wait_for(f"warning {OVERRUN}overruns so far: 1")
        machine.wait_for(r"it kept the core beyond watchdog.handler_budget_ms \(watchdog.action\)")
        honest.expect_nothing()
        if kind == "hosted":
            be_given_up(machine, honest, "!hang", "is stuck")
        else:
            be_given_up(machine, honest, "!freeze", "has stopped answering")


def reset(folder, kind):
    """In a guest, a program loops in the sandbox all the while, which is no overrun."""
    with started(folder, kind, "reset", cores=2, words="sandbox") as machine:
        if kind != "hosted":
            machine.wait_for("left to loop-for-ever")
        client = join(machine, "slow")
        survive_stall(machine, client)
        dawdle(machine, client)
        machine.wait_for(f"{OVERRUN}restarting")
        machine.expect_reset()


STORIES = [log_and_then_hang, drop_and_then_freeze, reset]


@pytest.fixture(scope="module", params=MACHINES)
def outcomes(request, tmp_path_factory):
    """A machine's stories run at once, since they mostly wait."""
    with ThreadPoolExecutor() as pool:
        yield {
            story: pool.submit(story, tmp_path_factory.mktemp("site"), request.param)
            for story in STORIES
        }


@pytest.mark.parametrize("story", STORIES)
def test_each_action_a_stall_and_a_stuck_core(outcomes, story):
    outcomes[story].result()


@pytest.mark.parametrize("cores", [1, 2])
def test_a_record_full_of_costly_messages_is_no_overrun(tmp_path, cores):
    """Each message matches 8,192 subscriptions, and all fit one TLS record."""
    settings = f'watchdog = {{ action = "reset", handler_budget_ms = {BUDGET_MS} }}\n'
    levels = itertools.product(["/", "/+"], repeat=10)
    filters = ["devices/d/cmd" + "".join(each) for each in levels]
    with Broker(tmp_path, settings + 'acl.client_id = "any"\n').hosted(cores) as broker:
        holder, backend = broker.credential("d"), broker.join("backend")
        backend.send(mqtt.subscribe("devices/#", qos=0))
        backend.expect(mqtt.suback(0))
        clients = [broker.dial(holder) for _ in range(9)]
        for number, client in enumerate(clients):
            client.log_in(f"d{number}")
        for client in clients[1:]:
            client.send(mqtt.subscribe(*filters, qos=0))
            client.expect(mqtt.suback(*[0] * len(filters)))
        burst = [mqtt.publish("devices/d/cmd" + "/" * 10, bytes([n % 256])) for n in range(580)]
        clients[0].send(*burst)
        backend.expect(*burst)
        assert "watchdog" not in broker.machine.log

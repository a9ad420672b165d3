"""The date: from chronyd, against servers that lie, and never below the floor."""

import contextlib
import json
import os
import re
import subprocess
from datetime import datetime, timedelta

import pytest

from tests import pki
from tests.paths import BIN
from tests.system.boot_kit import Site
from tests.system.guest import Guest
from tests.system.hosted import Hosted
from tests.system.mqtt_client import Client
from tests.system.namespace import DEADLINE_S, Namespace
from tests.system.time_servers import add_address, answer, chronyd, scripted
from tests.system.workbench import REQUIRED

ADDRESS = "10.9.0.2"
NETWORK = f'network.mode = "static"\nnetwork.address = "{ADDRESS}/24"\n'
SERVERS = [f"10.9.0.{number}" for number in range(11, 19)]
STEP = r"time: synchronised; the servers were ([\d.]+) s (ahead of|behind)"
DAY_S = 86400


@pytest.fixture(name="namespace")
def namespace_fixture():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture(name="start")
def start_fixture(bench, namespace):
    def start(servers, settings="", **options):
        bench.compile(f"{NETWORK}time.servers = {json.dumps(servers)}\n{settings}\n{REQUIRED}")
        return Hosted(namespace, bench / "out.blob", **options)

    return start


def step_of(machine):
    size, direction = machine.wait_for(STEP).groups()
    return -float(size) if direction == "behind" else float(size)


def admits(namespace, folder, name):
    login = ["--cafile", folder / "ca.pem", "--insecure", "-i", name]
    login += ["--cert", folder / f"{name}.pem", "--key", folder / f"{name}.key"]
    message = ["-q", "1", "-t", f"devices/{name}/up", "-n"]
    command = ["mosquitto_pub", "-h", ADDRESS, "-p", "8883", *login, *message]
    return namespace.run(command, check=False).returncode == 0


def test_every_core_goes_by_chronyd_beyond_2036(bench, namespace, start):
    date = datetime(2040, 5, 6, 7, 8, 9)
    bench.made["ca"].client("later", not_before=date - timedelta(minutes=1)).write(bench.folder)
    bench.made["ca"].client("earlier", not_after=date - timedelta(minutes=1)).write(bench.folder)
    options = {"cores": 3, "program": BIN / "urmqtt-hosted.races"}
    with (
        chronyd(namespace, SERVERS[0], date=date),
        start(SERVERS[:1], "time.max_step_s = 1000000000", **options) as broker,
    ):
        lead_s = (date - pki.days(0)).total_seconds()
        assert step_of(broker) == pytest.approx(lead_s, abs=DEADLINE_S)
        assert all(admits(namespace, bench.folder, "later") for _ in range(8))
        assert not admits(namespace, bench.folder, "earlier")
        broker.wait_for("the broker's clock says 2040-05-06T07:")


def test_a_majority_outvotes_each_kind_of_liar(namespace, start):
    def after_forgeries(request):
        kiss = answer(bytes(48), stratum=0, reference=b"DENY")
        return [kiss, answer(bytes(48), 300), answer(request, 300)[:47], request, answer(request)]

    scripts = {
        SERVERS[3]: after_forgeries,
        SERVERS[4]: lambda request: [answer(request) + bytes(1000), answer(request, 300)],
        SERVERS[5]: lambda request: [answer(request, 300)],
        SERVERS[6]: lambda request: [answer(request, flags=0xE4, stratum=0, reference=b"DENY")],
    }
    with contextlib.ExitStack() as stack:
        for address in SERVERS[:3]:
            stack.enter_context(chronyd(namespace, address))
        for address, script in scripts.items():
            stack.enter_context(scripted(namespace, address, script))
        stack.enter_context(chronyd(namespace, SERVERS[7], is_synchronised=False))
        broker = stack.enter_context(start(SERVERS))
        assert abs(step_of(broker)) < 1
    troubles = dict(re.findall(r"warning time: (\S+):123 (.*)", broker.log))
    assert list(troubles) == SERVERS[5:]
    assert re.fullmatch(r"is (299|300)\.\d+ s ahead of the servers' median", troubles[SERVERS[5]])
    assert troubles[SERVERS[6]].startswith("denies access")
    assert troubles[SERVERS[7]] == "is not synchronised itself"


@pytest.mark.parametrize(
    ("leads_s", "line"),
    [
        ([-100, 0, 100], "no majority: 1 of 3 servers agree"),
        ([DAY_S], r"86\d{3}\.\d+ s ahead of the date in force, and time.max_step_s is 600"),
        ([-30 * 365 * DAY_S], "behind the year of this release, and are not followed"),
    ],
)
def test_what_is_not_followed_leaves_the_date_alone(bench, namespace, start, leads_s, line):
    span = {"not_before": pki.days(-1), "not_after": pki.days(0.5)}
    bench.made["ca"].client("today", **span).write(bench.folder)
    with contextlib.ExitStack() as stack:
        for address, lead_s in zip(SERVERS, leads_s, strict=False):
            stack.enter_context(
                scripted(namespace, address, lambda ask, s=lead_s: [answer(ask, s)], port=1123)
            )
        servers = [f"{address}:1123" for address in SERVERS[: len(leads_s)]]
        broker = stack.enter_context(start(servers))
        broker.wait_for(line)
        assert admits(namespace, bench.folder, "today")
    assert "time: synchronised" not in broker.log


def clock_at(days):
    return ["-rtc", f"base={pki.days(days).isoformat()}"]


def test_a_booted_image_takes_the_date_from_chronyd(tmp_path, namespace):
    site = Site(tmp_path)
    site.holders["ca"].client("fresh", not_before=pki.days(0)).write(tmp_path)
    image = site.pack(f'{NETWORK}time.servers = "{SERVERS[0]}"\n')
    card = ["-netdev", f"tap,id=net,ifname={namespace.tap},script=no,downscript=no"]
    card += ["-device", "virtio-net-pci,netdev=net,romfile="]
    with contextlib.ExitStack() as stack:
        stack.enter_context(chronyd(namespace, SERVERS[0]))
        guest = Guest(image, card=None, extra=["-smp", "2", *card, *clock_at(-300 / DAY_S)])
        namespace.call(stack.enter_context, guest)
        assert step_of(guest) == pytest.approx(300, abs=30)
        guest.wait_for("URMQTT READY")
        assert admits(namespace, tmp_path, "fresh")


def test_the_disk_s_floor_holds_until_the_operator_doubts_it(bench, namespace, start):
    site = Site(bench.folder)
    site.holders["ca"].client("lapsing", not_after=pki.days(50)).write(bench.folder)
    disk = site.pack()
    os.truncate(disk, 512 << 20)
    drive = ["-drive", f"if=none,id=disk,format=raw,file={disk}"]
    drive += ["-device", "virtio-blk-pci,drive=disk,bootindex=0"]

    def dial(guest):
        return Client(guest.connect(), site.holders["ca"], site.holders["backend"])

    with Guest(None, medium=None, extra=[*drive, *clock_at(100)]) as guest:
        guest.wait_for("(?s)storage: on disk.*URMQTT READY")
        retain = [*site.client("mosquitto_pub", guest.port, "device-1"), "-r", "-m", "on disk"]
        subprocess.run(retain, check=True, timeout=DEADLINE_S)
        connected = dial(guest)
        connected.log_in("backend", clean=False)

    add_address(namespace, SERVERS[0])
    with start([], disk=disk) as broker:
        broker.wait_for(r"86\d{5}\.\d+ s behind the latest date on the disk.*time.max_lift_s")
        assert not admits(namespace, bench.folder, "lapsing")
        broker.wait_for("it expired at")
    with start([], f"time.max_lift_s = {DAY_S}", disk=disk) as broker:
        broker.wait_for("beyond time.max_lift_s, and is ignored")
        assert admits(namespace, bench.folder, "lapsing")

    # By the wrong clock, this session has now been away for longer than it lasts.
    with Guest(None, medium=None, extra=[*drive, *clock_at(100)]) as guest:
        guest.wait_for("URMQTT READY")
        dial(guest).log_in("backend", present=True, clean=False)

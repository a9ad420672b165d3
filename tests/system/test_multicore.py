"""Every core serves, in urmqtt-hosted and in the kernel. test_aarch64.py does the same for Arm."""

import contextlib
import re
import resource
import time
from pathlib import Path

import pytest

from tests import mqtt
from tests.paths import BIN
from tests.system.boot_kit import KERNEL, Site
from tests.system.broker_kit import Broker
from tests.system.guest import Guest
from tests.system.hosted import ADDRESS, CHECKED, Hosted
from tests.system.namespace import DEADLINE_S, Namespace
from tests.system.promises import Fleet, check_promises, check_promises_in_guest

RACES = BIN / "urmqtt-hosted.races"
STATIC = f'network.mode = "static"\nnetwork.address = "{ADDRESS}/24"\n'


@pytest.fixture(name="site", scope="module")
def site_fixture(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture(name="image", scope="module")
def image_fixture(site):
    return site.pack(STATIC)


def connector(namespace):
    return lambda: namespace.connect(ADDRESS, 8883)


def sleeping_threads(process):
    stats = [task.read_text() for task in Path(f"/proc/{process.pid}/task").glob("*/stat")]
    return sum(stat.rpartition(")")[2].split()[0] == "S" for stat in stats)


@pytest.mark.parametrize(
    ("cores", "program"),
    [(1, CHECKED), (2, CHECKED), (4, RACES), (8, CHECKED)],
    ids=["1", "2", "4-under-tsan", "8"],
)
def test_mqtt_keeps_its_promises_in_threads(site, image, cores, program):
    with Namespace() as namespace, Hosted(namespace, image, cores=cores, program=program) as broker:
        check_promises(site, connector(namespace), lambda: broker.log, cores)
        deadline = time.monotonic() + DEADLINE_S
        while sleeping_threads(broker.process) < cores:
            assert time.monotonic() < deadline, "a thread spins"
            time.sleep(0.01)


@pytest.mark.parametrize("cores", [1, 2, 4, 8])
def test_mqtt_keeps_its_promises_in_the_kernel(site, image, cores):
    options = ["-initrd", site.slot_of(image), "-smp", str(cores)]
    with Guest(KERNEL, medium="kernel", address=f"{ADDRESS}/24", extra=options) as guest:
        check_promises_in_guest(site, guest, cores)
        site.assert_message_passes(guest.port)
        guest.wait_until(lambda: guest.halted_cores() == cores, "did all cores sleep")


def test_a_limit_for_each_address_puts_all_of_its_flows_on_one_core(site):
    image = site.pack(STATIC + "limits.max_connections_per_ip = 12\n")
    with (
        Namespace() as namespace,
        Hosted(namespace, image, cores=8) as broker,
        Fleet(site, connector(namespace)) as fleet,
    ):
        for _ in range(12):
            fleet.join("backend", mqtt.connect())
        knock = namespace.socket()
        knock.setblocking(False)
        knock.connect_ex((ADDRESS, 8883))
        broker.wait_for("limits.max_connections_per_ip")
    assert len(re.findall("has its first connection", broker.log)) == 1


def test_the_heap_limit_is_for_all_cores_together(site):
    image = site.pack(STATIC + 'env = "dev"\nmemory.heap_limit_mb = 12\n')
    with Namespace() as namespace:
        with Hosted(namespace, image, cores=2):
            pass
        result = namespace.run([CHECKED, image, "--tap", namespace.tap, "--cores", 64], check=False)
    assert result.returncode == 1
    assert re.search("refusing to serve: [0-7] MB of memory are free", result.stdout)


def test_it_stops_cleanly_with_more_guests_than_a_turn_of_the_timers_sorts(tmp_path):
    settings = """
        acl.client_id = "any"
        plaintext.enabled = true
        plaintext.allow_from = ["192.0.2.0/24"]
        plaintext.auth = "anonymous"
        plaintext.max_connections_per_core = 5000
    """
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Leaving stops the broker first, and asserts its exit status.
    with (
        contextlib.ExitStack() as clients,
        Broker(tmp_path, settings, logins="").hosted(2) as broker,
    ):
        for number in range(5000):
            clients.enter_context(contextlib.closing(broker.dial_plain())).log_in(
                str(number), keep_alive=3600
            )

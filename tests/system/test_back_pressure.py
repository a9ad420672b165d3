"""Rate limits and full queues in urmqtt-hosted, against Linux's TCP and OpenSSL.

Times are asserted only from below, which no load on the machine can upset.
"""

import contextlib
import fcntl
import ssl
import struct
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import mqtt, pki
from tests.paths import BIN
from tests.system.hosted import ADDRESS, STATIC_NETWORK, Hosted
from tests.system.mqtt_client import Client
from tests.system.namespace import DEADLINE_S, Namespace
from tests.system.workbench import REQUIRED

# On four cores, it is 4,000 to 1 that one of them has its session on another core.
DEVICES = [f"d{number}" for number in range(6)]
RATE = 100
SIZE = 4000
HELD_AT_MOST = 576 * 1024 // SIZE  # messages, in TCP's window and between two cores


@contextlib.contextmanager
def broker_with(folder, limits, cores):
    ca = pki.standard(folder)["ca"]
    (folder / "config.toml").write_text(f"{REQUIRED}{STATIC_NETWORK}[limits]\n{limits}")
    pack = [BIN / "urmqtt-config", "pack", "config.toml", "--out", "config.blob"]
    subprocess.run(pack, cwd=folder, check=True)
    with Namespace() as namespace, Hosted(namespace, folder / "config.blob", cores=cores) as broker:

        def join(name):
            client = Client(namespace.connect(ADDRESS, 8883), ca, ca.client(name).write(folder))
            client.send(mqtt.connect(name))
            client.expect(mqtt.connack())
            return client

        backend = join("backend")
        backend.send(mqtt.subscribe("devices/#"))
        backend.expect(mqtt.suback(1))
        yield broker, backend, [join(name) for name in DEVICES]


def message(name, number):
    return mqtt.publish(f"devices/{name}/t", f"{number:0{SIZE}}".encode())


def unacknowledged(client):
    return struct.unpack("i", fcntl.ioctl(client.tls, termios.TIOCOUTQ, bytes(4)))[0]


@pytest.mark.parametrize("cores", [1, 4])
def test_a_rate_limit_closes_the_window_and_loses_nothing(tmp_path, cores):
    count = RATE + HELD_AT_MOST + RATE // 2
    limits = f'publish_rate_per_device = "{RATE}/s"\nmax_queued_per_session = 10000\n'

    def write_and_close(name, client, ending):
        began = time.monotonic()
        client.send(*(message(name, number) for number in range(count)))
        if ending == "once TCP has taken all":
            while unacknowledged(client) > 0 and time.monotonic() < began + DEADLINE_S:
                time.sleep(0.01)
            assert time.monotonic() - began > 0.5
        elif ending == "with close_notify":
            client.send(mqtt.DISCONNECT)
            with contextlib.suppress(ssl.SSLWantReadError):
                client.tls.setblocking(False)
                client.tls.unwrap()
        client.close()

    endings = ["once TCP has taken all", *["at once", "with close_notify"] * 3]
    with broker_with(tmp_path, limits, cores) as (broker, backend, devices):
        with ThreadPoolExecutor(len(devices)) as pool:
            writing = pool.map(write_and_close, DEVICES, devices, endings)
            stream = backend.tls.makefile("rb")
            heard = [stream.read(len(message("d0", 0))) for _ in range(count * len(devices))]
            list(writing)
        for name in DEVICES:
            own = [each for each in heard if f"/{name}/".encode() in each]
            assert own == [message(name, number) for number in range(count)]
        broker.wait_for(r"d\d.*: its next message has to wait \(limits.publish_rate_per_device\)")


def test_a_full_queue_drops_qos_0_slows_the_rest_and_ends_in_the_timeout(tmp_path):
    limits = "max_queued_per_session = 3\nmax_inflight_qos1 = 1\nslow_subscriber_timeout_s = 2\n"
    with broker_with(tmp_path, limits, cores=4) as (broker, backend, devices):
        began = time.monotonic()
        for number in (1, 2, 3, 4):  # one in flight, and three in the queue
            devices[0].send(mqtt.publish("devices/d0/t", b"kept", number))
            devices[0].expect(mqtt.puback(number))
        devices[0].send(mqtt.publish("devices/d0/t", b"dropped"))
        broker.wait_for(r"backend.*dropped.*\(limits.max_queued_per_session\)")

        def publish(name, client, qos):
            body = mqtt.string(f"devices/{name}/t") + b"\0\x09held"
            client.send(mqtt.packet(0x30 | qos << 1, body))
            client.expect(mqtt.packet({1: 0x40, 2: 0x50}[qos], b"\0\x09"))
            return time.monotonic() - began

        with ThreadPoolExecutor(len(devices)) as pool:
            assert min(pool.map(publish, DEVICES, devices, [1, 2] * 3)) > 1.9
        broker.wait_for(r"backend.*no headway in 2 s \(limits.slow_subscriber_timeout_s\)")
        backend.expect(mqtt.publish("devices/d0/t", b"kept", 1))
        backend.expect_end()

"""One connection on a bad path, to urmqtt-hosted and to Mosquitto. Run it as root."""

import argparse
import contextlib
import itertools
import os
import socket
import ssl
import statistics
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests import mqtt, pki
from tests.bench.bad_path import FAR_ADDRESS, BadPath, joined
from tests.paths import BIN, BUILD
from tests.system.hosted import ADDRESS, STATIC_NETWORK, Hosted
from tests.system.mosquitto import Mosquitto, write_config
from tests.system.namespace import DEADLINE_S, Namespace
from tests.system.workbench import REQUIRED

PORT = 8883
TOPIC = "devices/device/data"
BATCH_SIZE = 16 * 1024  # of one write of the publisher
BATCHES_UNDER_WAY = 128  # far more than the path holds, and less than a broker may queue
WARM_UP_S = 2
MODEST_RATE = 100
NUMBER = struct.Struct(">Q")  # ends each payload

URMQTT = f"""gateway = "{Namespace.address}"
[acl]
client_id = "any"
device_subscribe = ["devices/{{id}}/#"]
[limits]
max_queued_per_session = 1000000
"""
MOSQUITTO = f"""listener {PORT} {Namespace.address}
cafile ca.pem
certfile server.pem
keyfile server.key
require_certificate true
use_identity_as_username true
set_tcp_nodelay true
max_queued_messages 0
"""
BROKERS = ["urMQTT", "Mosquitto"]


def prepare(folder: Path) -> None:
    ca = pki.make_ca().write(folder)
    ca.server().write(folder)
    ca.client("device").write(folder)
    (folder / "config.toml").write_text(REQUIRED + STATIC_NETWORK + URMQTT)
    pack = [BIN / "urmqtt-config", "pack", "config.toml", "--out", "config.blob"]
    subprocess.run(pack, cwd=folder, capture_output=True, check=True)


def exchange(stream: ssl.SSLSocket, request: bytes, reply: bytes) -> None:
    stream.sendall(request)
    assert stream.recv(len(reply)) == reply


def join(namespace: Namespace, address: str, folder: Path, name: str) -> ssl.SSLSocket:
    context = ssl.create_default_context(cafile=folder / "ca.pem")
    context.load_cert_chain(folder / "device.pem", folder / "device.key")
    stream = context.wrap_socket(namespace.connect(address, PORT), server_hostname="localhost")
    exchange(stream, mqtt.connect(name), mqtt.connack())
    return stream


@contextlib.contextmanager
def clients(
    broker: str, folder: Path, path: BadPath, direction: str
) -> Iterator[tuple[ssl.SSLSocket, ssl.SSLSocket]]:
    """A publisher and a subscriber. Going "down", the subscriber is the far one."""
    with joined(path) as (near, far), contextlib.ExitStack() as stack:
        if broker == "urMQTT":
            address = ADDRESS
            stack.enter_context(Hosted(near, folder / "config.blob", program=BIN / "urmqtt-hosted"))
        else:
            address = near.address
            stack.enter_context(Mosquitto(near, write_config(folder, MOSQUITTO)))
        sides = (near, far) if direction == "down" else (far, near)
        publisher = stack.enter_context(join(sides[0], address, folder, "publisher"))
        subscriber = stack.enter_context(join(sides[1], address, folder, "subscriber"))
        exchange(subscriber, mqtt.subscribe(TOPIC, qos=0), mqtt.suback(0))
        for side, peer in [(far, address)] + [(near, FAR_ADDRESS)] * (broker == "Mosquitto"):
            assert f" {path.congestion_control} " in side.run(["ss", "-ti", "dst", peer]).stdout
        yield publisher, subscriber


def head_of(size: int) -> bytes:
    """A message with that much payload, up to its number."""
    return mqtt.publish(TOPIC, bytes(size))[: -NUMBER.size]


def arrivals(subscriber: ssl.SSLSocket, size: int) -> Iterator[int]:
    """How many messages have come, after each read. The last one's number shows any loss."""
    packet_size = len(head_of(size)) + NUMBER.size
    pending, count = b"", 0
    while True:
        more = subscriber.recv(1 << 16)
        assert more, "the broker has closed the connection"
        pending += more
        whole = len(pending) // packet_size
        if whole > 0:
            count += whole
            (number,) = NUMBER.unpack_from(pending, whole * packet_size - NUMBER.size)
            assert number == count - 1, "a message was lost"
            pending = pending[whole * packet_size :]
            yield count


def throughput(
    publisher: ssl.SSLSocket, subscriber: ssl.SSLSocket, size: int, seconds: float
) -> float:
    """Messages in a second."""
    head = head_of(size)
    batch = BATCH_SIZE // (len(head) + NUMBER.size)
    credit = threading.Semaphore(BATCHES_UNDER_WAY)
    is_over = threading.Event()

    def publish() -> None:
        for first in itertools.count(0, batch):
            if not credit.acquire(timeout=DEADLINE_S) or is_over.is_set():
                return
            publisher.sendall(head + head.join(map(NUMBER.pack, range(first, first + batch))))

    with ThreadPoolExecutor() as pool:
        pool.submit(publish)
        began, credited, first = time.monotonic(), 0, None
        for count in arrivals(subscriber, size):
            now = time.monotonic()
            if count // batch > credited:
                credit.release(count // batch - credited)
                credited = count // batch
            if first is None and now > began + WARM_UP_S:
                first = now, count
            elif first is not None and now > first[0] + seconds:
                break
        is_over.set()
        credit.release()
        socket.socket.shutdown(publisher, socket.SHUT_WR)  # ends a write that is waiting
    return (count - first[1]) / (now - first[0])


def latencies(
    publisher: ssl.SSLSocket, subscriber: ssl.SSLSocket, size: int, seconds: float
) -> list[float]:
    """From each write until its message is read, in milliseconds."""
    head, total = head_of(size), int(seconds * MODEST_RATE)
    sent: list[float] = []
    taken: list[float] = []

    def publish() -> None:
        began = time.monotonic()
        # The stream outlasts what is counted, so that its end does not shape the result.
        for number in range(total + MODEST_RATE // 10):
            time.sleep(max(0, began + number / MODEST_RATE - time.monotonic()))
            sent.append(time.monotonic())
            publisher.sendall(head + NUMBER.pack(number))

    with ThreadPoolExecutor() as pool:
        pool.submit(publish)
        for count in arrivals(subscriber, size):
            now = time.monotonic()
            taken += [1000 * (now - moment) for moment in sent[len(taken) : count]]
            if count >= total:
                break
    return taken[:total]


def show_throughput(ours: list[float], theirs: list[float]) -> str:
    rates = statistics.median(ours), statistics.median(theirs)
    return (
        f"{rates[0]:8.0f} against {rates[1]:8.0f} a second: {100 * rates[0] / rates[1]:4.0f} %;"
        f" the worst rounds {min(ours):.0f} against {min(theirs):.0f}"
    )


def show_latencies(*brokers: list[list[float]]) -> str:
    cuts = [statistics.quantiles(itertools.chain(*rounds), n=100) for rounds in brokers]
    return "; ".join(f"p{n} {cuts[0][n - 1]:.1f} against {cuts[1][n - 1]:.1f} ms" for n in (50, 99))


WORKLOADS: dict[str, tuple[Callable, Callable]] = {
    "throughput": (throughput, show_throughput),
    "latency": (latencies, show_latencies),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--work", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="what to measure")
    add("--linux", nargs="+", default=["bbr"], help="Linux's congestion control")
    add("--direction", nargs="+", choices=["down", "up"], default=["down", "up"], help="of data")
    add("--loss", nargs="+", type=float, default=[0.1, 0.5], help="in percent, each way")
    add("--size", nargs="+", type=int, default=[64, 1024], help="of a payload, from 8 bytes")
    add("--round-trip", type=float, default=15, help="in milliseconds")
    add("--rate", type=float, default=100, help="of the bottleneck, in Mbit/s")
    add("--queue", type=float, default=15, help="of the bottleneck, in milliseconds")
    add("--seconds", type=float, default=6, help="of each run")
    add("--rounds", type=int, default=3, help="each with another seed")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    shape = options.round_trip / 1e3, options.rate * 1e6, options.queue / 1e3
    cases = options.work, options.linux, options.direction, options.loss, options.size
    print(" against ".join(BROKERS))
    with tempfile.TemporaryDirectory(dir=BUILD) as temporary:
        folder = Path(temporary)
        prepare(folder)
        for work, linux, direction, loss, size in itertools.product(*cases):
            measure, show = WORKLOADS[work]
            results: dict[str, list] = {broker: [] for broker in BROKERS}
            for seed, broker in itertools.product(range(1, options.rounds + 1), BROKERS):
                path = BadPath(loss / 100, linux, seed, *shape)
                with clients(broker, folder, path, direction) as pair:
                    results[broker].append(measure(*pair, size, options.seconds))
            case = f"{linux:6}{direction:5}{loss:4} % {size:5} B"
            print(f"{case}  {show(*results.values())}", flush=True)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")


if __name__ == "__main__":
    main()

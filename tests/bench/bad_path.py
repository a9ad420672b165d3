"""Two namespaces, joined by a path that delays and loses packets. Brokers run in the near one."""

import contextlib
import fcntl
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from tests.paths import BIN
from tests.system.namespace import Namespace

TUNSETIFF = 0x400454CA
TUN_WITHOUT_HEADER = 0x1001
DEVICE = "path"
NEAR_ADDRESS = "198.51.100.1"
FAR_ADDRESS = "198.51.100.7"


@dataclass(frozen=True)
class BadPath:
    loss: float  # of the packets in each direction
    congestion_control: str  # of Linux, at both ends
    seed: int
    round_trip_s: float
    bits_per_second: float
    queue_s: float


def open_device() -> int:
    descriptor = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), TUN_WITHOUT_HEADER))
    return descriptor


def attach(namespace: Namespace, address: str, path: BadPath) -> int:
    """The long queue keeps the device from losing packets while the relay awaits a processor."""
    descriptor = namespace.call(open_device)
    commands = f"""address add {address}/32 dev {DEVICE}
                   link set {DEVICE} txqueuelen 10000 up
                   route add default dev {DEVICE} congctl {path.congestion_control}"""
    namespace.run(["ip", "-batch", "-"], input=commands)
    return descriptor


@contextlib.contextmanager
def joined(path: BadPath) -> Iterator[tuple[Namespace, Namespace]]:
    """The near namespace and the far one."""
    with Namespace() as near, Namespace() as far:
        far.run(["ip", "link", "delete", far.tap])
        near.run(["tee", "/proc/sys/net/ipv4/ip_forward"], input="1")
        ends = [attach(near, NEAR_ADDRESS, path), attach(far, FAR_ADDRESS, path)]
        shape = [path.round_trip_s / 2, path.loss, path.bits_per_second, path.queue_s, path.seed]
        relay = near.popen([BIN / "path-relay", *ends, *shape], pass_fds=ends)
        for descriptor in ends:
            os.close(descriptor)
        # A relay that waited for a processor would add delays and bursts of its own.
        os.sched_setscheduler(relay.pid, os.SCHED_FIFO, os.sched_param(1))
        yield near, far
        assert relay.poll() is None, "the relay has failed"

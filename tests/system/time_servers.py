"""NTP servers in a test's namespace: the real chronyd, and one that says what it is told to."""

import contextlib
import socket
import struct
import tempfile
import threading
import time
from pathlib import Path

from tests.paths import CACHE
from tests.system.namespace import DEADLINE_S

CHRONY = CACHE / "chrony/usr"
UNIX_EPOCH = 2_208_988_800
REQUEST = b"\x23" + bytes(46) + b"\x01"


def add_address(namespace, address):
    namespace.run(["ip", "address", "add", f"{address}/24", "dev", namespace.tap])


@contextlib.contextmanager
def chronyd(namespace, address, *, is_synchronised=True, date=None):
    """With -x it leaves the machine's clock alone, and only serves `date` in its place."""
    add_address(namespace, address)
    with tempfile.TemporaryDirectory() as folder:
        commands = Path(folder, "socket")
        directives = [
            *(f"bindaddress {address}", "allow", "manual", "cmdport 0"),
            *(f"bindcmdaddress {commands}", f"pidfile {folder}/pid"),
            *(["local stratum 3"] if is_synchronised else []),
        ]
        server = namespace.popen(
            [CHRONY / "sbin/chronyd", "-x", "-4", "-d", "-u", "root", *directives]
        )
        try:
            _wait_for_an_answer(namespace, address, server)
            if date:
                settime = ["-h", commands, "settime", f"{date:%Y-%m-%d %H:%M:%S} UTC"]
                namespace.run([CHRONY / "bin/chronyc", *settime])
            yield
        finally:
            server.terminate()
            server.wait()


def _wait_for_an_answer(namespace, address, server):
    probe = namespace.socket(socket.SOCK_DGRAM)
    probe.settimeout(0.05)
    deadline = time.monotonic() + DEADLINE_S
    while server.poll() is None and time.monotonic() < deadline:
        probe.sendto(REQUEST, (address, 123))
        with contextlib.suppress(TimeoutError):
            return probe.recv(1024)
    raise AssertionError(f"chronyd does not answer; its status is {server.poll()}")


def answer(request, lead_s=0, *, flags=0x24, stratum=2, reference=b"test"):
    stamp = int((time.time() + lead_s + UNIX_EPOCH) * 2**32) % 2**64
    return struct.pack(
        "!BB10x4sQ8sQQ", flags, stratum, reference, stamp, request[40:48], stamp, stamp
    )


@contextlib.contextmanager
def scripted(namespace, address, script, port=123):
    """Sends each of the datagrams that script(request) returns."""
    add_address(namespace, address)
    server = namespace.socket(socket.SOCK_DGRAM)
    server.bind((address, port))
    server.settimeout(None)

    def serve():
        while (received := server.recvfrom(1024))[0]:
            for datagram in script(received[0]):
                server.sendto(datagram, received[1])

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        server.sendto(b"", (address, port))
        thread.join()

"""What an idle TLS connection costs the kernel in QEMU, by its own count. Run it as root.

python3 -m tests.bench.idle [COUNT]
"""

import contextlib
import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests import mqtt
from tests.paths import BUILD
from tests.system.broker_kit import Broker
from tests.system.guest import Guest
from tests.system.hosted import ADDRESS
from tests.system.mqtt_client import Client
from tests.system.namespace import Namespace
from tests.system.workbench import TEMPLATE

KEEP_ALIVE_S = 7200  # beyond the run, so that nobody has to ping
POOL_OVERHEAD = 32 / 4096  # what describes a page, which memory/total leaves out


def acknowledge_now(client: Client) -> None:
    """Or the broker would still hold its last segment."""
    client.tls.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class Fleet:
    """Devices with a certificate each, on OpenSSL, and an operator who reads the figures."""

    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.devices: dict[str, Client] = {}
        self.backend = broker.join("backend", keep_alive=KEEP_ALIVE_S)
        self.operator = broker.join("operator", keep_alive=KEEP_ALIVE_S)
        self.operator.send(mqtt.subscribe("$SYS/answer/status", qos=0))
        self.operator.expect(mqtt.suback(0))

    def grow(self, count: int) -> None:
        for _ in range(count):
            name = f"device-{len(self.devices):07}"
            device = self.devices[name] = self.broker.join(name, keep_alive=KEEP_ALIVE_S)
            assert device.tls.version() == "TLSv1.3"
            device.send(mqtt.subscribe(f"devices/{name}/cmd/#"))
            device.expect(mqtt.suback(1))

    def command_each(self) -> None:
        """Shows that all are still there, and lets a message leave behind whatever it may."""
        for name, device in self.devices.items():
            command = mqtt.publish(f"devices/{name}/cmd/go", b"now")
            self.backend.send(command)
            device.expect(command)
            acknowledge_now(device)

    def figures(self) -> dict[str, int]:
        self.operator.send(mqtt.publish("$SYS/ask/status", b""))
        answer = self.operator.next_packet()
        return json.loads(mqtt.parse_publish(answer, mqtt.V3_1_1).payload)

    def cost_of_more(self, count: int) -> dict[str, float]:
        """Bytes for each of so many further devices, in "blocks" and in "pages"."""
        self.command_each()
        before = self.figures()
        self.grow(count)
        self.command_each()
        after = self.figures()
        for key in "clients/connected", "subscriptions/count", "handshakes/full":
            assert after[key] - before[key] == count, key
        return {
            "blocks": (after["heap/current"] - before["heap/current"]) / count,
            "pages": (before["memory/free"] - after["memory/free"]) * (1 + POOL_OVERHEAD) / count,
        }


@contextlib.contextmanager
def on_a_tap_device(broker: Broker) -> Iterator[Broker]:
    """QEMU's own network stack would poll every socket for each frame."""
    image = broker.pack("broker.iso", "--iso", TEMPLATE)
    with Namespace() as namespace, contextlib.ExitStack() as stack:
        card = ["-netdev", f"tap,id=net,ifname={namespace.tap},script=no,downscript=no"]
        card += ["-device", "virtio-net-pci,netdev=net,romfile="]
        guest = Guest(image, memory_mb=64, card=None, extra=card)
        namespace.call(stack.enter_context, guest).wait_for("URMQTT READY")
        broker.where = (ADDRESS, 8883)
        broker.connect = lambda where: namespace.connect(*where)
        yield broker


def main(count: str = "10000") -> None:
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "template", "urmqtt-config"], check=True)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most_files < int(count) + 100:
        sys.exit(f"only {most_files} files may be open; raise `ulimit -Hn`")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with (
        tempfile.TemporaryDirectory() as folder,
        on_a_tap_device(Broker(Path(folder), "boot.menu_timeout_s = 0\n", logins="")) as broker,
    ):
        start = time.monotonic()
        cost = Fleet(broker).cost_of_more(int(count))
        print(
            f"{count} connections after {time.monotonic() - start:.0f} s: each takes "
            f"{cost['blocks']:.1f} B in blocks, and {cost['pages']:.1f} B in pages"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

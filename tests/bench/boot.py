"""From the kernel's entry to URMQTT READY, and the least RAM that serves, on each firmware.

python3 -m tests.bench.boot [time] [memory]
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import mqtt
from tests.paths import BUILD
from tests.system.broker_kit import Broker
from tests.system.guest import DEADLINE_S, REFUSAL, Guest
from tests.system.hosted import ADDRESS
from tests.system.workbench import TEMPLATE

AMPLE_MB = {"bios": 64, "uefi": 128, "aarch64": 128}
ROUNDS = 3
SHIFTS = (2, 4)  # under -icount, an instruction takes 2 ** shift nanoseconds
PATIENCE = 3  # times as long as a boot with ample memory took
FAILURE = rf"{REFUSAL}|(error: [^\r\n]*)[\r\n]"  # the second is GRUB's


def guest_of(image: Path, firmware: str, **options: object) -> Guest:
    return Guest(image, firmware=firmware, address=f"{ADDRESS}/24", **options)


def boot_ms(image: Path, firmware: str, *extra: str) -> float:
    with guest_of(image, firmware, memory_mb=AMPLE_MB[firmware], extra=extra) as guest:
        return float(guest.wait_for(r"boot: ([\d.]+) ms[^\n]*\nURMQTT READY")[1])


def show_time(_: Broker, image: Path, firmware: str) -> None:
    """At two speeds of the processor, the waits stay the same and the rest does not."""
    by_clock = statistics.median(boot_ms(image, firmware) for _ in range(ROUNDS))
    fast, slow = (
        boot_ms(image, firmware, "-icount", f"shift={shift},sleep=off", "-rtc", "clock=vm")
        for shift in SHIFTS
    )
    millions = (slow - fast) / (2 ** SHIFTS[1] - 2 ** SHIFTS[0])
    print(
        f"{firmware}: {by_clock:.0f} ms by the clock; {millions:.1f} million instructions, and "
        f"{fast - millions * 2 ** SHIFTS[0]:.1f} ms of waiting",
        flush=True,
    )


def pass_a_message(broker: Broker, guest: Guest) -> None:
    broker.where, broker.connect = None, lambda _: guest.connect()
    backend = broker.watch("devices/#")
    message = mqtt.publish("devices/pump/state", b"running")
    broker.join("pump").send(message)
    backend.expect(message)


def obstacle(broker: Broker, image: Path, firmware: str, mb: int, timeout: float) -> str | None:
    """None if it serves."""
    with guest_of(image, firmware, memory_mb=mb) as guest:
        try:
            guest.wait_for(f"URMQTT READY|{FAILURE}", timeout)
        except AssertionError:
            return "the kernel " + ("hangs" if "urMQTT 0" in guest.serial else "does not start")
        if failure := re.search(FAILURE, guest.serial):
            return failure[1] or failure[2]
        pass_a_message(broker, guest)
        return None


def show_memory(broker: Broker, image: Path, firmware: str) -> None:
    too_little, enough, why = 0, AMPLE_MB[firmware], None
    start = time.monotonic()
    assert obstacle(broker, image, firmware, enough, DEADLINE_S) is None
    timeout = PATIENCE * (time.monotonic() - start)
    while enough - too_little > 1:
        middle = (too_little + enough) // 2
        if found := obstacle(broker, image, firmware, middle, timeout):
            too_little, why = middle, found
        else:
            enough = middle
    print(f"{firmware}: serves with {enough} MB; with {too_little}: {why}", flush=True)


PARTS = {"time": show_time, "memory": show_memory}


def main(names: list[str]) -> None:
    if not set(names) <= set(PARTS):
        sys.exit(__doc__)
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "template", "urmqtt-config"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder), "boot.menu_timeout_s = 0\n", logins="")
        image = broker.pack("broker.iso", "--iso", TEMPLATE)
        for name in names or PARTS:
            for firmware in AMPLE_MB:
                PARTS[name](broker, image, firmware)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Memory and processor time with up to a million simulated devices.

python3 -m tests.bench.scale [memory] [costs] [crossing]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests import pki
from tests.paths import BIN, BUILD
from tests.system.hosted import STATIC_NETWORK
from tests.system.workbench import REQUIRED

COUNTS = [10_000, 100_000, 1_000_000]
GATEWAY = 'gateway = "192.0.2.1"\n'

# Devices command each other, and come in sooner than real handshakes would let them.
SETTINGS = """
acl.device_publish = ["devices/{id}/#", "devices/+/cmd/#"]
limits.handshakes_per_core_per_sec = 100000
"""


def pack(folder: Path) -> bytes:
    pki.make_ca().write(folder).server().write(folder)
    (folder / "config.toml").write_text(SETTINGS + REQUIRED + STATIC_NETWORK + GATEWAY)
    command = [BIN / "urmqtt-config", "pack", "config.toml", "--out", "config.blob"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return (folder / "config.blob").read_bytes()


def simulate(blob: bytes, *arguments: object) -> list[dict[str, float]]:
    command = [BIN / "scale_bench", *map(str, arguments)]
    return list(map(json.loads, subprocess.check_output(command, input=blob).splitlines()))


def footprint(
    blob: bytes, count: int, *, cores: int = 1, name_size: int = 14, wills: bool = False
) -> dict[str, float]:
    """Bytes for each idle connection, in "blocks" and in "pages"."""
    return simulate(blob, "memory", count, cores, name_size, int(wills))[0]


def show_memory(blob: bytes) -> None:
    variants = [{"name_size": 36}, {"name_size": 64}, {"wills": True}, {"cores": 2}, {"cores": 8}]
    print(f"{'bytes for each connection':32}{'blocks':>8}{'pages':>8}")
    for count, options in [(count, {}) for count in COUNTS] + [(100_000, v) for v in variants]:
        taken = footprint(blob, count, **options)
        label = " ".join([f"{count:,}", *(f"{key}={value}" for key, value in options.items())])
        print(f"{label:32}{taken['blocks']:8.1f}{taken['pages']:8.1f}", flush=True)


def show_medians(rows: list[dict[str, float]]) -> None:
    """A column for each count, and the last column as a multiple of the first."""
    samples = defaultdict(lambda: defaultdict(list))
    for row in rows:
        count = row.pop("count", None)
        for name, nanoseconds in row.items():
            samples[name][count].append(nanoseconds / 1000)
    for name, columns in samples.items():
        medians = list(map(statistics.median, columns.values()))
        ratio = f"{medians[-1] / medians[0]:8.2f}" if len(medians) > 1 else ""
        print(f"{name:16}" + "".join(f"{median:12.2f}" for median in medians) + ratio, flush=True)


def show_costs(blob: bytes) -> None:
    print(f"{'microseconds':16}" + "".join(f"{count:12,}" for count in COUNTS) + f"{'ratio':>8}")
    show_medians(simulate(blob, "costs", *COUNTS))


def show_crossing(blob: bytes) -> None:
    print("microseconds for a message, on both cores together")
    show_medians(simulate(blob, "crossing", COUNTS[0]))


PARTS = {"memory": show_memory, "costs": show_costs, "crossing": show_crossing}


def main(names: list[str]) -> None:
    if not set(names) <= set(PARTS):
        sys.exit(__doc__)
    subprocess.run(["ninja", "--quiet", "-C", BUILD, "scale_bench", "urmqtt-config"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        blob = pack(Path(folder))
    for name in names or PARTS:
        PARTS[name](blob)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} processors")


if __name__ == "__main__":
    main(sys.argv[1:])

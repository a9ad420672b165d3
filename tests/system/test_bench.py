"""scripts/bench runs, and its load generator stays at home. No speed is asserted."""

import re
import subprocess

import pytest

from tests.paths import BIN, ROOT
from tests.system.namespace import DEADLINE_S, Namespace


def test_every_kind_of_row_is_measured_and_nothing_is_lost() -> None:
    rows = ["handshake", "pairs-1", "fan-out", "memory", "scaling"]
    small = ["--rounds", "1", "--seconds", "0.05", "--clients", "4"]
    with Namespace():  # which skips the test without root
        command = [ROOT / "scripts/bench", "--no-build", *rows, *small]
        table = subprocess.check_output(command, text=True, timeout=DEADLINE_S)
    times = r"\| [\d,.]+ µs \| [\d,.]+ µs \|"
    assert re.search(rf"handshake and CONNECT {times}", table)
    assert re.search(rf"16 in flight, QoS 1 {times}.* \| 0; 0 \|", table)
    assert re.search(rf"Fan-out to 4, 16 in flight, QoS 0 {times}.* \| 0; 0 \|", table)
    assert re.search(r"one subscription \| [\d,.]+ B \| [1-9][\d,]+ B \|", table)
    assert re.search(rf"Processor time for each {times}", table)


@pytest.mark.parametrize(
    ("address", "has_bridge", "complaint"),
    [
        ("198.51.100.1", False, "refusing to load 198.51.100.1: it is not on the link of a TAP"),
        ("192.0.2.2", True, "refusing to load 192.0.2.2: this network namespace has a device"),
        ("192.0.2.2", False, "cannot open the certificates"),
        ("127.0.0.1", True, "cannot open the certificates"),
    ],
)
def test_the_load_stays_in_its_namespace(address: str, has_bridge: bool, complaint: str) -> None:
    with Namespace() as namespace:
        if has_bridge:
            namespace.run(["ip", "link", "add", "out", "up", "type", "bridge"])
        command = [BIN / "mqtt-load", address, 8883, "absent.pem", "absent.key", "visits", 0, 1, 1]
        result = namespace.run(command, check=False)
    assert result.returncode == 1
    assert complaint in result.stderr

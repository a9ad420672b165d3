"""Measures urmqtt-hosted beside Mosquitto in alternating rounds, and prints Markdown tables."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from tests.bench import contest
from tests.bench.contest import Outcome
from tests.paths import BIN
from tests.system.mosquitto import PROGRAM

AT_ONCE = 16
BROKERS = {"urMQTT": contest.urmqtt, "Mosquitto": contest.mosquitto}
CORES = {"1": contest.urmqtt, "2": partial(contest.urmqtt, cores=2)}
MEMORY_TARGET = 450

Gauge = Callable[[Outcome], float]
Results = dict[str, list[Outcome]]


@dataclass
class Row:
    title: str
    workload: list[object]  # the arguments of mqtt-load
    client_count: int
    target: float = 0  # times cheaper than Mosquitto


def make_rows(seconds: float, clients: int) -> dict[str, Row]:
    def visits(title: str, kind: str, first: int, count: int, target: float = 0) -> Row:
        return Row(title, [kind, first, count, AT_ONCE], first + count, target)

    def channels(
        title: str, count: int, audience: int, window: int, qos: int, target: float
    ) -> Row:
        workload = ["channels", count, audience, window, qos, seconds]
        return Row(title, workload, count * (1 + audience), target)

    few = clients // 10
    return {
        "handshake": visits("Full mutual handshake and CONNECT", "visits", few, clients, 4),
        "pairs-0": channels("16 pairs, 16 in flight, QoS 0", 16, 1, 16, 0, 3),
        "pairs-1": channels("16 pairs, 16 in flight, QoS 1", 16, 1, 16, 1, 3),
        "single-0": channels("One pair, one in flight, QoS 0", 1, 1, 1, 0, 1.3),
        "single-1": channels("One pair, one in flight, QoS 1", 1, 1, 1, 1, 1.3),
        "fan-out": channels(f"Fan-out to {clients}, 16 in flight, QoS 0", 1, clients, 16, 0, 10),
        "memory": visits("Idle connection with one subscription", "idle", 2 * clients, 8 * clients),
        "scaling": visits("Handshakes on two cores", "visits", few, clients),
    }


def cost_us(outcome: Outcome) -> float:
    return 1e6 * sum(outcome.thread_seconds) / max(outcome.count, 1)


def size(outcome: Outcome) -> float:
    return outcome.grown_bytes / outcome.count


def rate(outcome: Outcome) -> float:
    return outcome.count / outcome.seconds


def capacity(outcome: Outcome) -> float:
    return outcome.count / max(outcome.thread_seconds)


def delay_us(outcome: Outcome) -> float:
    return 1e6 * outcome.delay


def gauge_of(name: str) -> tuple[Gauge, str]:
    return (size, " B") if name == "memory" else (cost_us, " µs")


def figure(number: float) -> str:
    """Three digits, or all before the point."""
    return f"{number:,.{(number < 99.95) + (number < 9.995)}f}"


def medians(results: Results, gauge: Gauge, unit: str = "") -> list[str]:
    return [figure(median(map(gauge, outcomes))) + unit for outcomes in results.values()]


def print_table(head: list[str], lines: list[list[str]]) -> None:
    if lines:
        head_line, *others = ("| " + " | ".join(cells) + " |" for cells in [head, *lines])
        print(head_line, "|---" * len(head) + "|", *others, "", sep="\n")


def cost_line(name: str, row: Row, results: Results) -> list[str]:
    gauge, unit = gauge_of(name)
    ours, theirs = ([max(gauge(each), 1e-3) for each in results[label]] for label in BROKERS)
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    ratio = figure(median(ratios))
    if len(ratios) > 1:
        ratio += f" ({figure(min(ratios))} to {figure(max(ratios))})"
    if name == "memory":
        target, is_met = f"{MEMORY_TARGET} B", median(ours) <= MEMORY_TARGET
    else:
        target, is_met = f"{row.target:g}", median(ratios) >= row.target
    lost = [sum(each.lost for each in outcomes) for outcomes in results.values()]
    verdict = f"{target}: {'met' if is_met and lost[0] == 0 else 'missed'}"
    losses = "; ".join(f"{count:,.0f}" for count in lost) if row.workload[0] == "channels" else ""
    return [row.title, *medians(results, gauge, unit), ratio, verdict, losses]


def report(rows: dict[str, Row], measured: dict[str, Results]) -> None:
    compared = [(name, rows[name], each) for name, each in measured.items() if name != "scaling"]
    print_table(
        ["Work, one core", *BROKERS, "Times cheaper", "Target", "Lost"],
        [cost_line(*each) for each in compared],
    )
    print_table(
        ["By the clock: urMQTT; Mosquitto", "Deliveries in a second", "Median delay, µs"],
        [
            [row.title, "; ".join(medians(results, rate)), "; ".join(medians(results, delay_us))]
            for _, row, results in compared
            if row.workload[0] == "channels"
        ],
    )
    if results := measured.get("scaling"):
        print_table(
            ["Full handshakes", "One core", "Two cores"],
            [
                ["Processor time for each", *medians(results, cost_us, " µs")],
                ["In a second of the busiest core's time", *medians(results, capacity)],
                ["In a second by the clock", *medians(results, rate)],
            ],
        )


def describe_machine() -> str:
    version = subprocess.run([PROGRAM, "-h"], capture_output=True, text=True).stdout.split()[2]
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"Mosquitto {version}; {os.cpu_count()} cores of {(models or [os.uname().machine])[0]}; "
        f"load average {os.getloadavg()[0]:.1f}."
    )


def measure(name: str, row: Row, folder: Path, options: argparse.Namespace) -> Results:
    starters = CORES if name == "scaling" else BROKERS
    results: Results = {label: [] for label in starters}
    for number in range(1 if name == "memory" else options.rounds):
        for label in list(starters)[:: -1 if number % 2 else 1]:
            profile = options.profile and options.profile / f"{name}.{label}.data"
            outcome = contest.run(starters[label], folder, row.workload, profile)
            results[label].append(outcome)
            gauge, unit = gauge_of(name)
            print(f"{name}, {label}: {figure(gauge(outcome))}{unit}", file=sys.stderr)
    return results


def parse_options() -> argparse.Namespace:
    *usual, extra = names = list(make_rows(1, 1))
    parser = argparse.ArgumentParser(prog="scripts/bench [--no-build]", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"{', '.join(usual)}; only if named, {extra}")
    add("--rounds", type=int, default=5, help="for each row but memory (default: 5)")
    add("--seconds", type=float, default=1, help="of messages in each round (default: 1)")
    add(
        "--clients",
        type=int,
        default=500,
        help="that shake hands or share a fan-out; ten times as many idle (default: 500)",
    )
    add("--profile", type=Path, metavar="FOLDER", help="keep a `perf record` of each last round")
    options = parser.parse_args()
    options.rows = options.rows or usual
    if unknown := [name for name in options.rows if name not in names]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(names)}")
    if not (options.rounds > 0 and options.clients > 0 and 0 < options.seconds <= 3600):
        parser.error(
            "--rounds, --clients and --seconds must be above 0, and --seconds at most 3600"
        )
    if options.profile and not (options.profile.is_dir() and shutil.which("perf")):
        parser.error("--profile needs a folder that exists, and the package linux-perf")
    return options


def main() -> None:
    options = parse_options()
    for program in ("urmqtt-hosted", "urmqtt-config", "mqtt-load"):
        if not (BIN / program).exists():
            sys.exit(f"bench: {BIN / program} is missing; leave out --no-build")
    rows = make_rows(options.seconds, options.clients)
    contest.prepare_process()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        contest.prepare(folder, max(rows[name].client_count for name in options.rows))
        report(rows, {name: measure(name, rows[name], folder, options) for name in options.rows})
    print(describe_machine())


if __name__ == "__main__":
    main()

"""One run of mqtt-load against one broker, both new and in a network namespace of their own."""

import contextlib
import ctypes
import os
import re
import resource
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests import pki
from tests.bench.overload import MOSQUITTO, PORT
from tests.paths import BIN
from tests.system.hosted import STATIC_NETWORK, Hosted
from tests.system.mosquitto import Mosquitto, write_config
from tests.system.namespace import Namespace
from tests.system.workbench import REQUIRED

PR_SET_THP_DISABLE = 41
RIGHTS = '[acl]\ndevice_subscribe = ["devices/{id}/cmd/#", "devices/+/data"]\n'

Starter = Callable[[Namespace, Path], Hosted | Mosquitto]


@dataclass
class Outcome:
    """Of the part of a run that counts."""

    thread_seconds: list[float]  # user and system time of each of the broker's threads
    grown_bytes: int
    count: float
    seconds: float
    lost: float = 0
    delay: float = 0


def prepare(folder: Path, client_count: int) -> None:
    ca = pki.make_ca().write(folder)
    ca.server().write(folder)
    clients = [ca.client(f"device-{number}") for number in range(client_count)]
    (folder / "clients.pem").write_bytes(b"".join(client.pem for client in clients))
    (folder / "clients.key").write_bytes(b"".join(client.key_pem for client in clients))
    (folder / "config.toml").write_text(REQUIRED + STATIC_NETWORK + RIGHTS)
    pack = [BIN / "urmqtt-config", "pack", "config.toml", "--out", "config.blob"]
    subprocess.run(pack, cwd=folder, capture_output=True, check=True)


def prepare_process() -> None:
    """The brokers inherit both. With huge pages, their memory would grow 2 MiB at a time."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def urmqtt(namespace: Namespace, folder: Path, cores: int = 1) -> Hosted:
    return Hosted(namespace, folder / "config.blob", program=BIN / "urmqtt-hosted", cores=cores)


def mosquitto(namespace: Namespace, folder: Path) -> Mosquitto:
    return Mosquitto(namespace, write_config(folder, MOSQUITTO))


def thread_seconds(pid: int) -> list[float]:
    threads = sorted(Path(f"/proc/{pid}/task").iterdir())
    return [int((thread / "schedstat").read_text().split()[0]) / 1e9 for thread in threads]


def resident_bytes(pid: int) -> int:
    """Without files, and without what Linux holds for sockets."""
    summary = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return 1024 * int(re.findall(r"^Anonymous: +(\d+) kB", summary, re.MULTILINE)[0])


def keep_apart(broker_pid: int, load_pid: int) -> None:
    """On one processor they would take turns, which gathers larger batches than a network does."""
    *others, last = sorted(os.sched_getaffinity(0))
    if others and len(thread_seconds(broker_pid)) == 1:
        os.sched_setaffinity(broker_pid, [last])
        os.sched_setaffinity(load_pid, others)


@contextlib.contextmanager
def profiled(pid: int, path: Path | None) -> Iterator[None]:
    """perf records for as long as its command runs."""
    if path is None:
        yield
        return
    command = [
        "perf",
        "record",
        "-q",
        "-g",
        "-o",
        str(path),
        "-p",
        str(pid),
        "sh",
        "-c",
        "echo; cat",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perf:
        perf.stdout.readline()
        yield


def figures_until(load: subprocess.Popen, pause: str) -> dict[str, float]:
    figures = {}
    for name, *number in map(str.split, load.stdout):
        if name == pause:
            return figures
        figures[name] = float(*number)
    raise SystemExit(f"bench: mqtt-load ended with status {load.wait()}")


def run(
    start: Starter, folder: Path, workload: Sequence[object], profile: Path | None = None
) -> Outcome:
    with Namespace() as namespace, start(namespace, folder) as broker:
        pid = broker.process.pid
        login = [broker.address, PORT, folder / "clients.pem", folder / "clients.key"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        load = namespace.popen([BIN / "mqtt-load", *login, *workload], **pipes)
        keep_apart(pid, load.pid)
        figures_until(load, "ready")
        with profiled(pid, profile):
            bytes_before, seconds_before = resident_bytes(pid), thread_seconds(pid)
            print(file=load.stdin, flush=True)
            figures = figures_until(load, "done")
            pairs = zip(seconds_before, thread_seconds(pid), strict=True)
        spent = [after - before for before, after in pairs]
        return Outcome(spent, resident_bytes(pid) - bytes_before, **figures)

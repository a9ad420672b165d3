"""urmqtt-disk on a disk that the broker wrote, read back by Python and Debian's sqlite3."""

import base64
import csv
import io
import json
import os
import re
import subprocess
import time
from datetime import datetime

import pytest

from tests import mqtt
from tests.system import journal_bytes
from tests.system.boot_kit import Site, output_of
from tests.system.disk_tool import MIB, SUPERBLOCK_OFFSET, TOOL, Disk, run_tool
from tests.system.hosted import ADDRESS, Hosted
from tests.system.mqtt_client import Client
from tests.system.namespace import Namespace

NETWORK = f'network.mode = "static"\nnetwork.address = "{ADDRESS}/24"\n'
TELEMETRY = "devices/device-1/telemetry/"
PAYLOADS = [
    *(b"", b"21.5", b"-3.5", b'{"a": "b,c"}', "größe ☃ 😀".encode(), b"two\r\nlines\n"),
    *(b"=1+1", b"+1", b"-2+3", b"@SUM(1)", b"\t=1", b"\r=1", b' "=1', "\uff1d1".encode()),
    *(b"a;=1;-1", b"a\n=1", b"'", b"'=1", b"a;'b"),
    *(b"\0", b"\xf8plus", b"\x1b[2J", b"\xed\xa0\x80", bytes(range(256)) * 1200),
]
PUBLISHED = [(f'{TELEMETRY}{n};=",', payload) for n, payload in enumerate(PAYLOADS)]
NOON_MS = 1933502400_000  # 2031-04-09T12:00:00Z

csv.field_size_limit(1 << 24)


def connect(site, namespace, name, **options):
    client = Client(namespace.connect(ADDRESS, 8883), site.holders["ca"], site.holders[name])
    client.log_in(name, **options)
    return client


def publish(client, topic, payload, **options):
    client.send(mqtt.publish(topic, payload, 1, **options))
    client.expect(mqtt.puback(1))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.image = site.pack(NETWORK)
    return site


@pytest.fixture(scope="module")
def served(site):
    """The image was written to it raw. It is a snapshot, so the broker had no chance to tidy up."""
    running = Disk(site.image).copy(site.folder / "running.img")
    os.truncate(running.path, 256 * MIB)
    with Namespace() as namespace, Hosted(namespace, site.image, cores=2, disk=running.path):
        backend = connect(site, namespace, "backend", clean=False)
        backend.send(mqtt.subscribe("devices/+/state"))
        backend.expect(mqtt.suback(1))
        device = connect(site, namespace, "device-1")
        for topic, payload in PUBLISHED:
            publish(device, topic, payload)
        publish(device, "devices/device-1/state", b"on", retain=True)
        site.refusals = [
            run_tool(*command, status=1).stderr
            for command in (["info", running.path], ["grow", running.path, "--write"])
        ]
        return running.copy(site.folder / "served.img")


@pytest.fixture
def disk(served, tmp_path):
    return served.copy(tmp_path / "disk.img")


def decoded(row):
    text = row["payload"]
    return base64.b64decode(text, validate=True) if row["encoding"] == "base64" else text.encode()


def exported(disk, *options, status=0):
    lines = disk.run("export-telemetry", "--format", "jsonl", *options, status=status).stdout
    return [json.loads(line) for line in lines.splitlines()]


def test_a_disk_in_use_is_refused(site, served):
    assert all("is in use by another program" in refusal for refusal in site.refusals)


def test_info_and_verify(site, served):
    info = served.info()
    assert info["image"]["fingerprint"] == site.fingerprints[site.image]
    assert info["image"]["pushed"] is None
    counts = [
        info["database"][name] for name in ("sessions", "subscriptions", "queued", "retained")
    ]
    assert counts == [1, 1, 1, 1]
    assert info["journal"]["start"] == exported(served)[0]["time"]
    text = served.run("info").stdout
    assert f"volume {info['volume']}\n" in text
    assert f"region journal {info['regions']['journal'] // MIB} MiB\n" in text
    result = served.run("verify")
    assert result.stderr == ""
    assert result.stdout == (
        f"image: ok\nrecords: ok\ndatabase: ok\njournal: ok, {len(PAYLOADS)} records\n"
    )


def test_json_lines_hold_what_was_published(served):
    rows = exported(served)
    assert [(row["topic"], decoded(row)) for row in rows] == PUBLISHED
    assert [row["encoding"] for row in rows] == ["text"] * 19 + ["base64"] * 5
    assert abs(datetime.fromisoformat(rows[0]["time"]).timestamp() - time.time()) < 3600


def test_csv_runs_no_formula_and_loses_nothing(served):
    text = served.run("export-telemetry", "--format", "csv").stdout
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
            assert [c for c in row if re.match('[ "]*[-=+@\uff1d]', c)] in ([], ["-3.5"])
    rows = [
        {name: re.sub(r"(^|[;\t\r\n])'", r"\1", cell) for name, cell in row.items()}
        for row in csv.DictReader(io.StringIO(text, newline=""), strict=True)
    ]
    assert rows == exported(served)
    assert ',"-3.5",' in text


def test_filters_on_a_journal_made_from_the_manual(disk):
    records = [(NOON_MS + 500 * n, b"t/%d/x" % (n % 3), b"%03d" % n * 700) for n in range(100)]
    disk.put_journal([records[::2], records[1::2], [(-1, b"old", b"-1")]])

    def numbers(*options):
        return [int(row["payload"][:3]) for row in exported(disk, *options)]

    assert numbers() == [-1, *range(100)]
    assert numbers("--since", "2031-04-09") == [*range(100)]
    assert numbers("--since=2031-04-09T12:00:39.5Z", "--until=2031-04-09T14:00:41+02:00") == [
        *range(79, 82)
    ]
    assert numbers("--topic", "+/1/#", "--topic", "old") == [-1, *range(1, 100, 3)]
    assert [row["time"] for row in exported(disk, "--until", "9000d")] == [
        "1969-12-31T23:59:59.999Z"
    ]


def test_a_damaged_journal_gives_the_rest_and_fails(disk):
    records = [(NOON_MS + n, b"t", bytes([n]) * 1003) for n in range(100)]
    offset = disk.put_journal([records])
    disk.put(offset + journal_bytes.SEGMENT + 4096 + 5 * 1024 + 100, b"x")
    assert [decoded(row)[0] for row in exported(disk, status=1)] == [*range(5), *range(6, 100)]
    assert "the journal is damaged: 1024 bytes" in disk.run("verify", status=1).stderr


def query(disk, out, sql):
    disk.run("export-db", "--out", out)
    return output_of("sqlite3", out, "PRAGMA integrity_check", sql).splitlines()


def test_sqlite3_reads_the_exported_database(served, tmp_path):
    out = tmp_path / "broker.db"
    sql = "SELECT client_id, filter, topic FROM sessions, subscriptions, retained"
    assert query(served, out, sql) == ["ok", "backend|devices/+/state|devices/device-1/state"]
    assert out.stat().st_mode & 0o777 == 0o600
    assert "already exists" in served.run("export-db", "--out", out, status=1).stderr
    assert "No such file" in served.run("export-db", "--out", tmp_path / "a/b", status=1).stderr
    assert [*tmp_path.iterdir()] == [out]


def test_backup_and_restore(disk, tmp_path):
    offsets = disk.region_offsets()
    assert "add --write" in disk.run("backup").stdout
    disk.run("backup", "--write")
    newest = max(disk.info()["backups"], key=lambda backup: backup["generation"])
    for region in "database", "wal":
        disk.put(offsets[region], b"\xff" * 2 * MIB)
    disk.put(offsets["database"] + 2 * MIB, b"\xff" * MIB)
    assert "the database is damaged" in disk.run("verify", status=1).stderr
    assert disk.info(status=1)["database"] is None
    assert f"is damaged, with the backup from {newest['time']}" in disk.run("restore").stdout
    disk.run("restore", "--write")
    assert f"journal: ok, {len(PAYLOADS)} records" in disk.run("verify").stdout
    assert query(disk, tmp_path / "db", "SELECT count(*) FROM retained") == ["ok", "1"]


def test_the_broker_finds_its_data_after_grow_and_update_boot(site, disk):
    assert "no space to grow into" in disk.run("grow").stdout
    before = disk.info()
    os.truncate(disk.path, 512 * MIB)
    assert "would grow the data partition by 256 MiB" in disk.run("grow").stdout
    disk.run("grow", "--write")
    assert sum(disk.info()["regions"].values()) == sum(before["regions"].values()) + 256 * MIB

    image = site.pack(NETWORK + 'name = "second"\n')
    assert "already boots this image" in disk.run("update-boot", site.image).stdout
    assert site.fingerprints[image] in disk.run("update-boot", image).stdout
    disk.run("update-boot", image, "--write")
    assert disk.info()["image"]["fingerprint"] == site.fingerprints[image]
    assert "format 1 is current" in disk.run("migrate", "--write").stdout
    assert disk.run("verify").stderr == ""

    with Namespace() as namespace, Hosted(namespace, image, disk=disk.path):
        backend = connect(site, namespace, "backend", clean=False, present=True)
        assert backend.next_packet().endswith(b"on")
        publish(connect(site, namespace, "device-1"), TELEMETRY + "last", b"1")
    topics = [row["topic"] for row in exported(disk)]
    assert topics == [*(topic for topic, _ in PUBLISHED), TELEMETRY + "last"]


def test_update_boot_takes_only_a_sound_image_and_mends_a_damaged_one(site, disk, tmp_path):
    middle = site.image.stat().st_size // 2
    damaged = Disk(site.image).copy(tmp_path / "damaged.iso")
    damaged.put(middle, b"damage")
    for path, cause in (damaged.path, "damaged"), (site.folder / "0.toml", "no urMQTT image"):
        assert cause in disk.run("update-boot", path, "--write", status=1).stderr
        assert disk.path.stat().st_mtime == 0
    disk.put(middle, b"damage")
    assert "the boot image is damaged" in disk.run("verify", status=1).stderr
    disk.run("update-boot", site.image, "--write")
    disk.run("verify")


def test_a_later_journal_is_refused(disk):
    disk.put_journal([], version=2)
    assert "the journal is not in format 1" in disk.run("migrate", "--write", status=1).stderr
    assert disk.path.stat().st_mtime == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda disk: os.truncate(disk.path, 0), "too small"),
        (lambda disk: os.truncate(disk.path, 200 * MIB + 77), "has shrunk"),
        (lambda disk: os.truncate(disk.path, 5000), "no valid GPT"),
        (lambda disk: disk.put(0, b"QFI\xfb"), "qcow2"),
        (lambda disk: disk.put(SUPERBLOCK_OFFSET, b"\xff" * MIB), "superblock"),
    ],
)
def test_what_is_no_sound_disk_is_refused_and_left_alone(disk, spoil, cause):
    spoil(disk)
    for command in ["verify"], ["export-telemetry", "--format=csv"], ["grow", "--write"]:
        result = disk.run(*command, status=1)
        assert cause in result.stderr
        assert (result.stdout, disk.path.stat().st_mtime) == ("", 0)


def test_output_that_cannot_be_written_is_an_error(served):
    with open("/dev/full", "wb") as full:
        result = served.run("export-telemetry", "--format=csv", status=1, stdout=full)
    assert result.stderr.count("No space left") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "see `urmqtt-disk --help`"),
        ("info", "info needs DISK"),
        ("verify d --write", "verify has no option --write"),
        ("export-telemetry d --format xml", "jsonl|csv"),
        ("export-telemetry d --format csv --since 2031-02-30", "--since cannot be"),
        ("export-telemetry d --format csv --until 2031-02-03T04:05:06", "--until cannot be"),
        ("export-telemetry d --format csv --since 1h --until 2h", "earlier than"),
        ("export-telemetry d --format csv --topic a/#/b", "--topic cannot be"),
    ],
)
def test_wrong_usage(arguments, message):
    complaint = run_tool(*arguments.split(), status=2).stderr
    assert complaint.startswith("urmqtt-disk: ")
    assert message in complaint


def test_help_manual_and_completion_are_its_own():
    names = re.findall(r"^  ([a-z-]+)  ", run_tool("--help").stdout, re.MULTILINE)
    assert {"info", "export-db", "migrate", "manual"} <= set(names)
    manual = run_tool("manual").stdout
    page = subprocess.run(
        ["man", "--warnings=w", "-l", "-"], input=manual, capture_output=True, text=True, check=True
    )
    assert page.stderr == ""
    assert [name for name in names if f"$ urmqtt-disk {name}" not in page.stdout] == []
    script = """source <("$0" completion); COMP_WORDS=(urmqtt-disk export-telemetry --format '')
        COMP_CWORD=3; _urmqtt_disk; complete -p urmqtt-disk; echo "${COMPREPLY[@]}" """
    assert output_of("bash", "-c", script, TOOL) == (
        "complete -F _urmqtt_disk urmqtt-disk\njsonl csv\n"
    )

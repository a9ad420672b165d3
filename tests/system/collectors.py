"""The real rsyslogd and collectd, which scripts/test unpacks, as receivers in a namespace."""

import contextlib
import json
import subprocess
import time

import pytest

from tests.paths import CACHE
from tests.system.namespace import DEADLINE_S

SYSLOG_PORT = 514
STATSD_PORT = 8125
SYSLOG_FIELDS = [
    "protocol-version",
    "syslogfacility-text",
    "syslogseverity-text",
    "hostname",
    "app-name",
    "structured-data",
    "msg",
]


def wait_until(condition, what):
    """For programs that can only be watched. Returns the condition's first true value."""
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never {what}"
        time.sleep(0.02)
    return value


def whole_lines(path):
    return path.read_text().split("\n")[:-1] if path.exists() else []


def unpacked(package, program):
    if not (CACHE / package / "usr/sbin" / program).exists():
        pytest.skip(f"{package} is not unpacked; run scripts/test")
    return CACHE / package / "usr"


@contextlib.contextmanager
def listening(namespace, command, port):
    process = namespace.popen(command, stdout=subprocess.DEVNULL)
    try:
        sockets = ["ss", "-Huln", f"sport = :{port}"]
        wait_until(lambda: namespace.run(sockets).stdout, f"did {command[0]} listen")
        yield
    finally:
        process.kill()


@contextlib.contextmanager
def rsyslogd(namespace, folder):
    """Gives a function for the messages so far, as rsyslogd's RFC 5424 parser has split them."""
    root = unpacked("rsyslog", "rsyslogd")
    fields = ' constant(value=",") '.join(
        f'property(name="{name}" outname="{name}" format="jsonf")' for name in SYSLOG_FIELDS
    )
    (folder / "rsyslog.conf").write_text(f"""
        module(load="imudp")
        template(name="fields" type="list") {{
            constant(value="{{") {fields} constant(value=",")
            property(name="timereported" outname="time" dateformat="rfc3339" format="jsonf")
            constant(value="}}\\n")
        }}
        ruleset(name="strict" parser="rsyslog.rfc5424") {{
            action(type="omfile" file="{folder}/syslog" template="fields")
        }}
        input(type="imudp" address="{namespace.address}" port="{SYSLOG_PORT}" ruleset="strict")
    """)
    modules = next(root.glob("lib/*/rsyslog"))
    command = [root / "sbin/rsyslogd", "-n", "-iNONE", "-f", folder / "rsyslog.conf", "-M", modules]
    with listening(namespace, command, SYSLOG_PORT):
        yield lambda: [json.loads(line) for line in whole_lines(folder / "syslog")]


@contextlib.contextmanager
def collectd(namespace, folder):
    """Gives a function for the latest value of "gauge-NAME" or "derive-NAME", or None."""
    root = unpacked("collectd-core", "collectd")
    (folder / "collectd.conf").write_text(f"""
        Hostname "test"
        FQDNLookup false
        BaseDir "{folder}"
        PluginDir "{root}/lib/collectd"
        TypesDB "{root}/share/collectd/types.db"
        Interval 0.25
        LoadPlugin statsd
        LoadPlugin csv
        <Plugin statsd>
            Host "{namespace.address}"
            Port "{STATSD_PORT}"
        </Plugin>
        <Plugin csv>
            DataDir "{folder}/csv"
        </Plugin>
    """)

    def latest(name):
        files = sorted(folder.glob(f"csv/test/statsd/{name}-????-??-??"))
        rows = whole_lines(files[-1])[1:] if files else []
        return float(rows[-1].split(",")[1]) if rows else None

    command = [root / "sbin/collectd", "-f", "-C", folder / "collectd.conf"]
    with listening(namespace, command, STATSD_PORT):
        yield latest

"""Public keys and endpoints in TOML: their forms, their errors, and the way back out."""

import base64
import re
import subprocess

import pytest

from tests.system.workbench import REQUIRED, fingerprint

CONTROL = 'control.service_ids = "operator"\ncontrol.public_key = '
NINE_SERVERS = [f"10.0.0.{number}" for number in range(1, 10)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('observability.syslog_udp = "logs.example.org:514"', "the broker has no DNS"),
        ('observability.syslog_udp = "udp://10.0.0.1"', 'write it as in "10.0.0.1"'),
        ('observability.syslog_udp = "10.0.0.1:65536"', "leave it out for 514"),
        ('observability.metrics_udp = "10.0.0.1:0"', "leave it out for 8125"),
        ('observability.metrics_udp = "127.0.0.1"', "cannot be a host"),
        ('observability.metrics_udp = ["10.0.0.1"]', "give an IPv4 address in quotes"),
        ('time.servers = ["10.0.0.1", "0.pool.ntp.org"]', "the broker has no DNS"),
        ('time.servers = "fe80::1"', "is no IPv4 address"),
        ('time.servers = "172.32.0.1"', "172.32.0.1 is not private"),
        ('time.servers = "100.128.0.1"', "100.128.0.1 is not private"),
        (f"time.servers = {NINE_SERVERS}", "use at most 8"),
        ('control.service_ids = "operator"', "control.public_key: it is missing"),
        (f'control.public_key = "{"ab" * 32}"', "no effect while control.service_ids is empty"),
        (CONTROL + '"nowhere.pub"', "nowhere.pub"),
        (CONTROL + '"ca.pem"', "ca.pem: this CERTIFICATE is no Ed25519 key"),
        ('boot.entry = "diagnostic"', "set storage.diagnostic = true"),
        ('boot.entry = "diag-serve"', "set storage.diagnostic = true"),
    ],
)
def test_each_mistake_is_named_once(shared_bench, text, complaint):
    errors = shared_bench.compile(f"{text}\n{REQUIRED}", status=1).stderr
    assert re.fullmatch(rf"given.toml(:\d)?: .*{re.escape(complaint)}.*\n", errors)


def test_each_form_of_a_public_key_is_the_same_key_and_no_private_one_is_taken(bench):
    subprocess.run(
        ["minisign", "-G", "-W", "-s", "its.key", "-p", "its.pub"], cwd=bench.folder, check=True
    )
    bench.signing_key("openssl")
    line = (bench / "its.pub").read_text().splitlines()[1]
    digits = base64.b64decode((bench / "openssl.pub").read_text().splitlines()[1])[-32:].hex()
    for forms in ["its.pub", line], ["openssl.pub", digits]:
        packed = [bench.compile(f'{CONTROL}"{form}"\n{REQUIRED}') for form in forms]
        assert len(set(map(fingerprint, packed))) == 1
    assert bench.json("show", "out.blob")["config"]["control.public_key"] == digits

    for name in "its.key", "openssl.key":
        content = (bench / name).read_text()
        for form in name, content:
            errors = bench.compile(f"{CONTROL}'''{form}'''\n{REQUIRED}", status=1).stderr
            assert "this is a private key" in errors
            assert content.splitlines()[1][:40] not in errors


def test_endpoints_get_their_ports_and_come_back_out(bench):
    bench.signing_key("control")
    packed = bench.compile(
        f'{CONTROL}"control.pub"\n'
        'observability = { syslog_udp = "192.0.2.1", metrics_udp = "192.0.2.1:9125" }\n'
        'time.servers = ["172.31.0.1:1123", "100.127.0.1", "100.127.0.1:123", "169.254.7.7"]\n'
        + REQUIRED
    )
    shown = bench.json("show", "out.blob")["config"]
    assert shown["observability.syslog_udp"] == "192.0.2.1:514"
    assert shown["observability.metrics_udp"] == "192.0.2.1:9125"
    assert shown["time.servers"] == ["100.127.0.1:123", "169.254.7.7:123", "172.31.0.1:1123"]
    bench.run("extract", "out.blob", "--out", "again")
    assert fingerprint(bench.pack("again/config.toml", out="again.blob")) == fingerprint(packed)

"""At either end of every bound, what pack takes boots on the smallest machine."""

import json
from ipaddress import IPv4Address

import pytest

from tests import pki
from tests.system.boot_kit import CONFIG_TOOL, Site, output_of
from tests.system.guest import Guest

KEYS = json.loads(output_of(CONFIG_TOOL, "schema"))["keys"]
KEY = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"  # RFC 8032's first


def numbers_at(bound):
    return {
        key["name"]: key[bound]
        for key in KEYS
        if key["input"] == "number" and key["section"] in ("limits", "tls", "time")
    }


def item(key, number):
    if key["type"] in ("networks", "endpoints"):
        return str(IPv4Address("10.0.0.1") + number)
    return f"{number + 1:x}"


def longest_lists():
    return {
        key["name"]: [item(key, number) for number in range(key["maximum"])]
        for key in KEYS
        if key["input"] in ("texts", "files or texts")
    }


@pytest.mark.parametrize("bound", ["minimum", "maximum"])
def test_a_configuration_at_its_bounds_boots(tmp_path, bound):
    site = Site(tmp_path)
    settings, options = numbers_at(bound), []
    if bound == "maximum":
        settings |= longest_lists() | {"registry.mode": "allowlist", "control.public_key": KEY}
        most = next(key["maximum"] for key in KEYS if key["name"] == "trust.operational")
        cas = [pki.make_ca(f"ca {number}").pem for number in range(most)]
        (tmp_path / "cas.pem").write_bytes(b"".join(cas))
        options = ["--set", f"trust.operational={tmp_path / 'cas.pem'}"]
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
    image = site.pack("".join(lines), *options)
    with Guest(image, memory_mb=64) as guest:
        guest.wait_for(rf"fingerprint {site.fingerprints[image]}(?s:.*)URMQTT READY")

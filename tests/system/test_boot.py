"""A packed image boots and serves."""

import random
import re

import pytest

from tests.system import screen
from tests.system.boot_kit import TEST_KERNEL, Site, master
from tests.system.guest import SKIP_IDLE_TIME, Guest

READY = "URMQTT READY"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def image(site):
    return site.pack()


@pytest.mark.parametrize(
    ("firmware", "medium", "machine", "cpu"),
    [
        ("bios", "cd", "pc", "qemu64"),
        ("bios", "disk", "q35", "max"),
        ("uefi", "cd", "q35", "qemu64"),
        ("uefi", "disk", "pc", "max"),
        ("aarch64", "cd", "virt,gic-version=3,acpi=on", "cortex-a72"),
        ("aarch64", "disk", "virt,gic-version=2,acpi=off", "cortex-a57"),
    ],
)
def test_the_main_job(site, image, firmware, medium, machine, cpu):
    options = {"firmware": firmware, "medium": medium, "machine": machine, "cpu": cpu}
    with Guest(image, memory_mb=128, **options) as guest:
        guest.wait_for(rf"\nconfig: fingerprint {site.fingerprints[image]}\r\n(?s:.*){READY}\r\n")
        site.assert_message_passes(guest.port)


def test_the_smallest_machine_passes_a_message_larger_than_its_rings(site, image):
    with Guest(image, machine="pc", cpu="qemu64", memory_mb=64) as guest:
        guest.wait_for(READY)
        site.assert_message_passes(guest.port, random.Random(1).randbytes(750_000).hex())


def test_a_card_behind_a_root_port_with_memory_above_4_gib(site, image):
    port = ["-device", "pcie-root-port,id=upstream,chassis=1"]
    with Guest(image, memory_mb=3000, card="virtio-net-pci,bus=upstream", extra=port) as guest:
        guest.wait_for(READY)
        assert "at 01:00.0" in guest.serial
        assert int(guest.wait_for(r"memory: (\d+) MiB")[1]) >= 2960
        site.assert_message_passes(guest.port)


def test_without_a_serial_port(site, image):
    with Guest(image, serial=False) as guest:
        guest.wait_until(lambda: READY in screen.vga_text(guest), "ready")
        assert f"config: fingerprint {site.fingerprints[image]}" in screen.vga_text(guest)
        site.assert_message_passes(guest.port)


def test_a_static_address(site):
    image = site.pack("""network.mode = "static"
                         network.address = "192.0.2.77/24"
                         network.mqtt_tls_port = 443""")
    with Guest(image, address="192.0.2.77/24", guest_port=443) as guest:
        guest.wait_for(READY)
        site.assert_message_passes(guest.port)


def auto_image(site, timeout_s):
    return site.pack(f"""network.mode = "auto"
                         network.address = "192.0.2.77/24"
                         network.dhcp_timeout_s = {timeout_s}""")


def test_auto_takes_a_lease_if_there_is_one(site):
    with Guest(auto_image(site, 600), address="198.51.100.9/24") as guest:
        guest.wait_for(READY)
        site.assert_message_passes(guest.port)


def test_auto_falls_back_when_dhcp_is_silent(site):
    with Guest(auto_image(site, 1), address="192.0.2.77/24", extra=["-S"]) as guest:
        guest.qmp("set_link", name="net", up=False)
        guest.qmp("cont")
        guest.wait_for(READY)
        guest.qmp("set_link", name="net", up=True)
        site.assert_message_passes(guest.port)


def test_an_idle_broker_halts_until_a_frame_wakes_it(site, image):
    with Guest(image) as guest:
        guest.wait_for(READY)
        guest.wait_until(lambda: all(guest.is_halted() for _ in range(20)), "stayed halted")

        # The timer is not what wakes it: that is set for the next refresh of $SYS.
        def seconds_to_timer():
            ticks = re.search(r"initial_count = (\d+)", guest.monitor("info lapic"))[1]
            return int(ticks) * 16 / 1e9

        guest.wait_until(lambda: seconds_to_timer() > 5, "slept for long")
        site.assert_message_passes(guest.port)


def test_the_generator_is_reseeded(site):
    with Guest(site.pack('observability.log_level = "debug"'), extra=SKIP_IDLE_TIME) as guest:
        guest.wait_for("(?s)(entropy: reseeded from virtio-rng and RD.*){2}")


def test_only_a_development_build_serves_env_dev(site, tmp_path):
    image = site.pack('env = "dev"', template=master(tmp_path / "test.iso", TEST_KERNEL))
    with Guest(image) as guest:
        guest.wait_for(f"development build(?s:.*){READY}")

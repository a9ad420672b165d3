"""QEMU's -kernel and -initrd start the image's own kernel and slot, as the page's emulator does."""

import hashlib

import pytest

from tests.system.guest import Guest
from tests.system.images import SLOT, extract, make_blob, master

FIXED_MB = 9  # the firmware, the kernel with SQLite, the slot, the stacks and the devices' rings


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("direct")
    image = master(folder / "image.iso", "--blob", make_blob(folder / "blob"))
    (folder / "kernel").write_bytes(extract(image, "/urmqtt/x86_64/kernel"))
    (folder / "slot").write_bytes(extract(image, SLOT))
    return folder


def guest_of(folder, *extra, **options):
    return Guest(folder / "kernel", medium="kernel", extra=extra, **options)


@pytest.mark.parametrize(("machine", "memory_mb"), [("pc", 64), ("q35", 5 << 10)])
def test_it_serves_with_the_slot_and_all_the_memory(folder, machine, memory_mb):
    unsigned = (folder / "blob").read_bytes()[:-1]
    with guest_of(
        folder, "-initrd", folder / "slot", machine=machine, memory_mb=memory_mb
    ) as guest:
        guest.wait_for("URMQTT READY")
        assert f"config: fingerprint {hashlib.sha256(unsigned).hexdigest()}" in guest.serial
        heap_mb = int(guest.wait_for(r"memory: (\d+) MiB")[1])
        assert 0.99 * memory_mb - FIXED_MB < heap_mb < memory_mb


def test_without_a_slot_it_refuses(folder):
    with guest_of(folder) as guest:
        assert "configuration" in guest.wait_for_refusal()

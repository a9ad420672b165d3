"""The three ways to run, in QEMU. URMQTT_EVERY_MACHINE=1 tries each firmware with each bus."""

import itertools
import os
import subprocess

import pytest

from tests.paths import BIN
from tests.system.boot_kit import CONFIG_TOOL, Site, output_of
from tests.system.disk_reader import MIB, Disk
from tests.system.guest import Guest
from tests.system.images import files_in

EVERY_MACHINE = list(itertools.product(["bios", "uefi", "aarch64"], ["blk", "scsi"]))
READY = "URMQTT READY"
FLUSH_AFTER_STEPPING_ASIDE = 15


def on_machines(*usual):
    machines = EVERY_MACHINE if os.environ.get("URMQTT_EVERY_MACHINE") else usual
    return pytest.mark.parametrize(("firmware", "bus"), machines)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.live = site.pack('name = "live"')
    site.installer = site.pack('boot.entry = "install"')
    return site


def new_disk(path, content=b"", size_mib=256):
    with path.open("wb") as file:
        file.write(content)
        file.truncate(size_mib * MIB)
    return path


def machine(cd, disks, firmware="bios", bus="blk", boots=None):
    """It starts from the CD, or else from the disk of index `boots`."""
    extra = ["-device", "virtio-scsi-pci,id=disks"] if bus == "scsi" else []
    for index, disk in enumerate(disks):
        device = "scsi-hd,bus=disks.0" if bus == "scsi" else "virtio-blk-pci"
        order = ",bootindex=0" if index == boots else ""
        extra += ["-drive", f"if=none,id=d{index},format=raw,cache=unsafe,file={disk}"]
        extra += ["-device", f"{device},drive=d{index}{order}"]
    return Guest(cd, medium="cd" if cd else None, firmware=firmware, extra=extra)


def operations(guest, index):
    (stats,) = (d["stats"] for d in guest.qmp("query-blockstats") if d["device"] == f"d{index}")
    return sum(stats[f"{kind}_operations"] for kind in ("wr", "unmap", "flush"))


def assert_serves(guest, site, image):
    guest.wait_for(READY)
    assert f"fingerprint {site.fingerprints[image]}" in guest.serial
    assert "storage: on disk" in guest.serial
    assert "error:" not in guest.serial


def assert_table_is_sound(disk):
    assert "No problems found" in output_of("/sbin/sgdisk", "--verify", disk)
    checked = subprocess.run(["/sbin/sfdisk", "--verify", disk], capture_output=True, text=True)
    assert ("No errors detected" in checked.stdout, checked.stderr) == (True, "")


def assert_holds(site, disk, image):
    assert_table_is_sound(disk)
    assert site.fingerprints[image] in output_of(CONFIG_TOOL, "verify", disk)
    found, wanted = bytearray(Disk(disk).installed_image()), image.read_bytes()
    mark = files_in(image)["/urmqtt/boot.env"]
    found[mark] = wanted[mark]
    is_the_same = found == wanted  # pytest would take minutes to explain a difference
    assert is_the_same


def lay_out(disk, image, *step):
    return subprocess.run([BIN / "lay_out_disk", disk, image, *map(str, step)]).returncode


def test_the_bytes_are_as_documented(site, tmp_path):
    path = new_disk(tmp_path / "disk", size_mib=20 << 10)
    assert lay_out(path, site.live) == 0
    assert_holds(site, path, site.live)
    disk = Disk(path)
    assert disk.state == {"disk": disk.id.hex(), "place": ""}
    assert disk.sizes_mib() == [16, 1698, 212, 1699, 1699, 15054]
    starts_mib = [start // MIB for _, start, _ in disk.partitions]
    assert starts_mib[2:] == [32, 64, 96, 100]
    for number, copy in itertools.product(range(4), range(2)):
        assert disk.record(number, copy) == (1, b"\1\1\10record %d\0\0" % number)
    assert 'name = "live"' in output_of(CONFIG_TOOL, "show", path)

    with path.open("r+b") as file:
        file.seek(files_in(site.live)["/boot/bios.img"].start)
        file.write(b"damage")
    refused = subprocess.run([CONFIG_TOOL, "verify", path], capture_output=True, text=True)
    assert (refused.returncode, "damaged" in refused.stderr) == (1, True)


@on_machines(("aarch64", "scsi"))
def test_install_powers_off_and_the_disk_then_serves(site, tmp_path, firmware, bus):
    disk = new_disk(tmp_path / "disk", b"another system" * 1000)
    with machine(site.installer, [disk], firmware, bus) as guest:
        guest.wait_for(rf"(?s)ALL on virtio-{bus} at .* \(256 MiB\) will be ERASED.*in 30 s")
        guest.type("i")
        guest.wait_for("written and verified")
        guest.wait_until(guest.has_reset, "powered off")
        assert READY not in guest.serial
    assert_holds(site, disk, site.installer)
    with machine(None, [disk], firmware, bus, boots=0) as guest:
        assert_serves(guest, site, site.installer)
        assert "install:" not in guest.serial


def test_an_update_asks_keeps_the_data_and_the_same_cd_then_hands_over(site, tmp_path):
    disks = [new_disk(tmp_path / "other"), new_disk(tmp_path / "disk")]
    assert lay_out(disks[1], site.live) == 0
    with machine(site.installer, disks) as guest:
        guest.wait_for(r"(?s)1: [^\n]*ERASED.*2: [^\n]*kept.*which disk")
        guest.monitor("sendkey 2")
        guest.wait_for("(?s)its data kept.*in 30 s")
        guest.monitor("sendkey i")
        guest.wait_for("written and verified")
        guest.wait_until(guest.has_reset, "powered off")
        assert operations(guest, 0) == 0
    assert_holds(site, disks[1], site.installer)
    assert Disk(disks[1]).record(0, 0) == (1, b"\1\1\10record 0\0\0")
    assert Disk(disks[1]).record(1, 0) == (2, b"")
    with machine(site.installer, disks) as guest:
        assert_serves(guest, site, site.installer)
        assert "takes over" in guest.serial


def test_live_from_a_cd_touches_no_disk(site, tmp_path):
    disks = [new_disk(tmp_path / "raw", site.live.read_bytes()), new_disk(tmp_path / "installed")]
    assert lay_out(disks[1], site.live) == 0
    with machine(site.live, disks) as guest:
        guest.wait_for(READY)
        assert "storage: live, in RAM only" in guest.serial
        assert "error:" not in guest.serial
        assert [operations(guest, index) for index in range(2)] == [0, 0]


@on_machines(("bios", "scsi"))
def test_a_raw_image_claims_its_own_disk_not_its_twin_and_grows_while_serving(
    site, tmp_path, firmware, bus
):
    twin = new_disk(tmp_path / "twin", site.installer.read_bytes())
    disk = new_disk(tmp_path / "disk", site.installer.read_bytes())
    with machine(None, [twin, disk], firmware, bus, boots=1) as guest:
        assert_serves(guest, site, site.installer)
        assert Disk(disk).sizes_mib() == [16, 24, 16, 25, 25, 48]
        guest.qmp("block_resize", device="d1", size=1024 * MIB)
        guest.wait_for("has grown by 768 MiB")
        site.assert_message_passes(guest.port)
        assert operations(guest, 0) == 0
    assert_holds(site, disk, site.installer)


@on_machines(("uefi", "blk"))
def test_a_cut_update_boots_from_the_spare_and_grows(site, tmp_path, firmware, bus):
    disk = new_disk(tmp_path / "disk")
    assert lay_out(disk, site.installer) == 0
    assert lay_out(disk, site.live, FLUSH_AFTER_STEPPING_ASIDE) == 3
    assert Disk(disk).state["place"] == ",gpt3"
    with disk.open("r+b") as file:
        file.seek(32768)
        file.write(bytes(8 * MIB))
        file.truncate(1024 * MIB)
    with machine(None, [disk], firmware, bus, boots=0) as guest:
        assert_serves(guest, site, site.live)
        assert "has grown by 768 MiB" in guest.serial
    assert Disk(disk).sizes_mib() == [16, 76, 16, 77, 77, 660]
    assert_table_is_sound(disk)
    assert site.fingerprints[site.live] in output_of(CONFIG_TOOL, "verify", disk)

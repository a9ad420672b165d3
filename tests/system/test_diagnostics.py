"""The diagnostic entries in QEMU, and diag-png against its screen, decoded by libpng."""

import ctypes
import json
import re
import struct

import pytest

from tests.fuzz.seeds.report import REPORT
from tests.system.boot_kit import KERNEL, Site, output_of
from tests.system.guest import Guest
from tests.system.images import refusal, tool
from tests.system.screen import vga_text

MIB = 1 << 20
WIDTH, HEIGHT = 960, 550
ALLOWED = "storage.diagnostic = true\n"
QUESTION = r"MiB (\d+) to (\d+) of virtio-blk at 00:{}.0 are unallocated\r\n.*type WIPE.*\n"
HALTED = "diagnostic: done; the machine halts"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    site.measuring = site.pack(ALLOWED + 'boot.entry = "diagnostic"\ndevices.virtio_input = "auto"')
    return site


def decoded(png):
    """Rows of RGB, by libpng's simplified interface."""
    libpng = ctypes.CDLL("libpng16.so.16")
    version, rgb, format_offset = 1, 2, 20
    image = ctypes.create_string_buffer(struct.pack("PI", 0, version), 104)
    assert libpng.png_image_begin_read_from_memory(image, png, ctypes.c_size_t(len(png)))
    assert struct.unpack_from("II", image, 12) == (WIDTH, HEIGHT)
    struct.pack_into("I", image, format_offset, rgb)
    pixels = ctypes.create_string_buffer(3 * WIDTH * HEIGHT)
    assert libpng.png_image_finish_read(image, None, pixels, 0, None)
    assert struct.unpack_from("I", image, 32) == (0,), "libpng has a warning"
    return pixels.raw


def drawn(folder, text):
    (folder / "report").write_bytes(text.encode("latin-1"))
    tool("diag-png", folder / "report", "--out", folder / "report.png")
    return decoded((folder / "report.png").read_bytes())


def assert_screen_shows_the_report(guest, folder):
    wanted = drawn(folder, guest.serial)

    def is_shown():
        _, size, _, pixels = guest.screendump().split(b"\n", 3)
        width = int(size.split()[0])
        starts = (3 * (y * width + (width - WIDTH) // 2) for y in range(HEIGHT))
        return b"".join(pixels[start : start + 3 * WIDTH] for start in starts) == wanted

    guest.wait_until(is_shown, "showed what diag-png draws")


def report_of(guest):
    return json.loads(guest.wait_for(r"\n(\{.*\})\r\n")[1])


def attached(*disks):
    """In PCI slots 0x10 and up."""
    return [
        word
        for index, disk in enumerate(disks)
        for word in (
            *("-drive", f"if=none,id=d{index},format=raw,cache=unsafe,file={disk}"),
            *("-device", f"virtio-blk-pci,drive=d{index},addr={0x10 + index:#x}"),
        )
    ]


def operations(guest, *kinds):
    disks = (d for d in guest.qmp("query-blockstats") if re.fullmatch(r"d\d", d["device"]))
    return [sum(disk["stats"][f"{kind}_operations"] for kind in kinds) for disk in disks]


def partitioned(path):
    """With old data all over, and a gap from 9 to 20 MiB."""
    path.write_bytes(bytes(MIB) + b"old data" * (31 * MIB // 8))
    output_of("/sbin/sgdisk", "--new=1:1M:+8M", "--new=2:20M:0", path)
    return path


def blank(path, size_mib=16, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size_mib * MIB)
    return path


def press(guest, *keys):
    for key in keys:
        guest.monitor(f"sendkey {key} 1")


def type_wipe_on_the_keyboard(guest):
    """Each key waits for its echo, as QEMU's keyboard holds only 16 bytes."""
    keys = ["shift-w", "shift-i", "x", "backspace", "caps_lock p", "e"]
    for key, echo in zip(keys, ["W", "I", "x", "\b \b", "P", "E"], strict=True):
        press(guest, *key.split())
        guest.wait_until(lambda echo=echo: guest.serial.endswith(echo), f"echoed {key}")
    press(guest, "ret")


def test_bios_writes_only_the_gap_that_was_shown_and_confirmed(site, tmp_path):
    disks = [partitioned(tmp_path / name) for name in ("confirmed", "refused")]
    disks.append(blank(tmp_path / "bare-filesystem"))
    output_of("/sbin/mkfs.fat", disks[2])
    before = [disk.read_bytes() for disk in disks]
    model = 'a "chip" \\ }\x1b[2J é'
    with Guest(site.measuring, cpu=f"max,model-id={model}", extra=attached(*disks)) as guest:
        assert guest.wait_for(QUESTION.format(10)).groups() == ("9", "20")
        assert operations(guest, "wr", "flush") == [0, 0, 0]
        type_wipe_on_the_keyboard(guest)
        guest.wait_for(QUESTION.format(11))
        guest.type("wipe\r")
        report = report_of(guest)
        guest.wait_for(HALTED)
        assert_screen_shows_the_report(guest, tmp_path)
        assert operations(guest, "wr", "flush")[1:] == [0, 0]
        functions = [d for bus in guest.qmp("query-pci") for d in bus["devices"]]
        is_emulated = not guest.qmp("query-kvm")["enabled"]
        assert "URMQTT READY" not in guest.serial

    before[0] = before[0][: 9 * MIB] + bytes(11 * MIB) + before[0][20 * MIB :]
    assert [disk.read_bytes() == old for disk, old in zip(disks, before, strict=True)] == [True] * 3
    outcomes = [disk["outcome"] for disk in report["disks"]]
    assert outcomes == ["written", "not confirmed", "unknown content"]
    assert [disk["commits_per_s"] is None for disk in report["disks"]] == [False, True, True]
    assert all(disk["read_bytes_per_s"] and disk["random_reads_per_s"] for disk in report["disks"])
    assert None not in (report["memory"] | report["crypto"] | report["processor"]).values()
    assert (report["processor"]["model"], report["processor"]["emulated"]) == (model, is_emulated)
    assert 240 * MIB < report["memory"]["ram_bytes"] < 256 * MIB
    assert report["network"]["mac"] == "52:54:00:12:34:56"
    assert "virtio-rng" in report["entropy"]
    assert [function["id"] for function in report["pci"]] == [
        "{vendor:04x}:{device:04x}".format(**function["id"]) for function in functions
    ]


def test_uefi_measures_without_a_card_and_leaves_no_mark_on_the_disk_that_booted(site, tmp_path):
    disk = blank(tmp_path / "raw", 256, site.measuring.read_bytes())
    extra = attached(disk)
    extra[-1] += ",bootindex=0"
    with Guest(None, medium=None, firmware="uefi", card="e1000", extra=extra) as guest:
        assert guest.wait_for(QUESTION.format(10)).groups() == ("223", "255")
        guest.type("\r")
        assert report_of(guest)["network"]["card"] == ""
        assert "the e1000 at" in guest.serial
        assert_screen_shows_the_report(guest, tmp_path)
        assert operations(guest, "wr") == [0]


def test_aarch64_has_the_dashboard_and_the_keys_on_virtio(site, tmp_path):
    devices = ["-device", "virtio-gpu-pci", "-device", "virtio-keyboard-pci"]
    extra = [*devices, *attached(blank(tmp_path / "blank"))]
    with Guest(site.measuring, firmware="aarch64", extra=extra) as guest:
        assert guest.wait_for(QUESTION.format(10)).groups() == ("1", "15")
        type_wipe_on_the_keyboard(guest)
        report = report_of(guest)
        assert_screen_shows_the_report(guest, tmp_path)
    assert report["disks"][0]["outcome"] == "written"
    assert not any((tmp_path / "blank").read_bytes().strip(b"\0"))
    assert report["processor"]["emulated"]
    assert report["processor"]["model"].startswith("Arm Cortex-A72")
    assert report["processor"]["counter_hz"] == pytest.approx(62.5e6, rel=0.05)


def test_the_menu_starts_diag_serve_which_serves_below_the_dashboard(site, tmp_path):
    image = site.pack(ALLOWED, "--set", "boot.menu_timeout_s=600")
    with Guest(image, extra=["-smp", "2"]) as guest:
        guest.wait_for("(?s)measure this machine.*measure, then serve from RAM.*in 600s")
        guest.type("s")
        guest.wait_for("URMQTT READY")
        assert report_of(guest)["processor"]["cores"] == 2
        site.assert_message_passes(guest.port)
        assert_screen_shows_the_report(guest, tmp_path)


def started_directly(site, image, *extra):
    extra = ["-initrd", site.slot_of(image), "-append", "entry=diag-serve", *extra]
    return Guest(KERNEL, medium="kernel", memory_mb=64, extra=extra)


def test_with_nobody_there_it_asks_once_and_writes_nothing(site, tmp_path):
    disks = [blank(tmp_path / name) for name in "ab"]
    with started_directly(site, site.measuring, *attached(*disks)) as guest:
        guest.wait_for("URMQTT READY")
        assert [disk["outcome"] for disk in report_of(guest)["disks"]] == ["not confirmed"] * 2
        assert guest.serial.count("type WIPE") == 1
        assert operations(guest, "wr", "flush") == [0, 0]


def test_in_ram_mode_no_disk_is_read_and_a_text_screen_has_the_dashboard(site, tmp_path):
    image = site.pack(ALLOWED + 'boot.entry = "diagnostic"\nstorage.mode = "ram"')
    extra = [*attached(blank(tmp_path / "disk")), "-global", "VGA.vgamem_mb=1"]
    with Guest(image, memory_mb=64, extra=extra) as guest:
        guest.wait_for("diagnostic: measuring")
        by_the_firmware = operations(guest, "rd", "wr", "flush")
        (disk,) = report_of(guest)["disks"]
        assert (disk["outcome"], disk["read_bytes_per_s"]) == ("untouched", None)
        assert operations(guest, "rd", "wr", "flush") == by_the_firmware
        guest.wait_until(lambda: re.search("HANDSHAKES.*untouched", vga_text(guest)), "drew it")


def test_the_kernel_refuses_the_entry_unless_the_configuration_allows_it(site):
    with started_directly(site, site.pack()) as guest:
        assert "storage.diagnostic is false" in guest.wait_for_refusal()


def test_diag_png_takes_any_layout_and_the_last_report_of_a_log(tmp_path):
    other = REPORT | {"name": "another"}
    log = f"\x1b[2Jboot\r\n{json.dumps(other)}\r\n$SYS/diag/report {json.dumps(REPORT)}\r\ndone\r\n"
    log += 'mqtt: pump: may not publish to {"urmqtt_diagnosis":2}\r\n'
    laid_out = json.dumps(REPORT | {"later": [{}]}, indent=2, sort_keys=True)
    folded = json.dumps(REPORT, separators=(",\n", ":"))
    pictures = [drawn(tmp_path, text) for text in (log, laid_out, folded, json.dumps(other))]
    assert [picture == pictures[0] for picture in pictures] == [True, True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("URMQTT READY\n", "log: there is no report in it"),
        (f"a\nb\n{json.dumps(REPORT)[:200]}\nc\n", "log:3: the report is damaged: it is cut short"),
        (json.dumps(REPORT | {"urmqtt_diagnosis": 2}), "log: the report has format 2"),
        (json.dumps(REPORT | {"pci": REPORT["pci"] * 257}), 'more than 256 items, in "pci"'),
    ],
    ids=["none", "cut", "newer", "long"],
)
def test_diag_png_says_what_is_wrong_and_writes_nothing(tmp_path, text, message):
    (tmp_path / "log").write_text(text)
    assert message in refusal("diag-png", tmp_path / "log", "--out", tmp_path / "x.png")
    assert "give --out another" in refusal("diag-png", tmp_path / "log", "--out", tmp_path / "log")
    assert [path.name for path in tmp_path.iterdir()] == ["log"]

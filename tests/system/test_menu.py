"""GRUB's part of a boot: the menu, its closed shell, and lists of digests that prove nothing."""

import pytest

from tests.system.guest import Guest
from tests.system.images import (
    MENU_TIMEOUT,
    SLOT,
    SLOT_DIGEST,
    files_in,
    make_blob,
    master,
    with_extent,
)

ENTRIES = ["urMQTT: serve from RAM", "urMQTT: install to disk", "Restart", "Power off"]
COUNTDOWN = r"automatically in \d+s"
KERNEL_DIGEST = "/urmqtt/x86_64/digest"

# A reset then really restarts the guest, so only powering off stops it.
REBOOTING = ("-action", "reboot=reset")


def image_with_timeout(folder, seconds):
    blob = make_blob(folder / "blob", {MENU_TIMEOUT: seconds})
    return master(folder / "image.iso", "--blob", blob)


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    return image_with_timeout(tmp_path_factory.mktemp("patient"), 600)


@pytest.fixture(scope="module")
def prompt(tmp_path_factory):
    return image_with_timeout(tmp_path_factory.mktemp("prompt"), 0)


def screen_text(guest):
    return guest.memory(0xB8000, 80 * 25 * 2)[::2].decode("cp437")


def wait_for_text(guest, *texts):
    guest.wait_until(lambda: all(text in screen_text(guest) for text in texts), f"showed {texts}")


def highlighted_row(guest):
    """The first row of pixels that is lit over most of the screen's width and a line's height."""
    _, size, _, pixels = guest.screendump().split(b"\n", 3)
    stride = int(size.split()[0]) * 3
    rows = range(0, len(pixels), stride)
    lit = [pixels.count(0, start, start + stride) < stride // 2 for start in rows]
    return next((y for y in range(len(lit) - 10) if all(lit[y : y + 10])), None)


def test_bios_shows_the_menu_on_both_and_a_serial_key_chooses(patient):
    with Guest(patient, card=None, extra=REBOOTING) as guest:
        guest.wait_for("automatically in 600s")
        assert all(entry in guest.serial for entry in ENTRIES)
        assert "measure" not in guest.serial
        wait_for_text(guest, *ENTRIES)
        guest.type("r")
        guest.wait_for(r"(?s)in 600s.*GNU GRUB.*in 600s")
        guest.type("p")
        guest.wait_until(guest.has_reset, "powered off")
        assert "kernel: OK" not in guest.serial


def test_the_keyboard_chooses_where_there_is_no_serial_port(patient):
    with Guest(patient, card=None, serial=False, medium="disk", extra=REBOOTING) as guest:
        wait_for_text(guest, *ENTRIES, "automatically")
        for key in ("down", "down", "down", "ret"):
            guest.monitor(f"sendkey {key}")
        guest.wait_until(guest.has_reset, "powered off")


def test_uefi_shows_the_menu_on_both_and_once(patient):
    with Guest(patient, card=None, firmware="uefi") as guest:
        guest.wait_for(COUNTDOWN)
        assert [guest.serial.count(text) for text in ["GNU GRUB", *ENTRIES]] == [1] * 5
        first = guest.wait_until(lambda: highlighted_row(guest), "highlighted an entry")
        guest.monitor("sendkey down")
        guest.wait_until(lambda: (highlighted_row(guest) or 0) > first, "moved the highlight")
        guest.type("l")
        guest.wait_for("slot: OK")


def test_neither_shell_nor_editor_opens(patient):
    with Guest(patient, card=None) as guest:
        guest.wait_for(COUNTDOWN)
        for attempt, key in enumerate("ce", start=1):
            guest.type(key)
            guest.wait_for(f"(?s)(Enter username.*){{{attempt}}}")
            guest.type("\r")
            guest.wait_for(f"(?s)(Enter password.*){{{attempt}}}")
            guest.type("\r")
            guest.wait_for(f"(?s)(Enter password.*Power off.*){{{attempt}}}")
        assert "grub>" not in guest.serial
        assert "setparams" not in guest.serial


def emptied(data, files, path):
    return with_extent(data, files[path], files[path].start, 0)


def shortened(data, files, path):
    return with_extent(data, files[path], files[path].start, 66)


def zeroed(data, files, path):
    return data.replace(data[files[path]], bytes(len(data[files[path]])))


def redirected(data, files, path):
    """To the other module's list, every line of which is true."""
    other = files[KERNEL_DIGEST]
    return with_extent(data, files[path], other.start, other.stop - other.start)


def cut_off(data, files, _):
    return data[: files[SLOT].start]


@pytest.mark.parametrize(
    ("damage", "path", "what"),
    [
        (emptied, KERNEL_DIGEST, "kernel"),
        (emptied, SLOT_DIGEST, "configuration"),
        (shortened, SLOT_DIGEST, "configuration"),
        (zeroed, KERNEL_DIGEST, "kernel"),
        (redirected, SLOT_DIGEST, "configuration"),
        (cut_off, None, ""),
    ],
)
def test_a_list_that_proves_nothing_does_not_pass(prompt, tmp_path, damage, path, what):
    image = tmp_path / "damaged.iso"
    image.write_bytes(damage(prompt.read_bytes(), files_in(prompt), path))
    with Guest(image, card=None, medium="disk") as guest:
        reason = guest.wait_for_refusal()
        assert what in reason
        assert "slot: OK" not in guest.serial
        wait_for_text(guest, f"refusing to serve: {reason}"[:70])

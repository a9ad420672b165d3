"""Pushes that reboot a real machine: trials, confirmation and the way back."""

import contextlib
import os
import re
import subprocess

import cbor2
import pytest

from tests import mqtt
from tests.paths import TEMPLATE
from tests.system import control_kit as channel
from tests.system.asking import ask
from tests.system.boot_kit import KERNEL, PINNED_KERNEL, TEST_KERNEL
from tests.system.control_kit import REFUSED, Controlled, command, make_disk
from tests.system.disk_tool import Disk
from tests.system.guest import Guest
from tests.system.hosted import ADDRESS
from tests.system.images import extract, files_in, flipped, master, tool

SETTINGS = 'boot.menu_timeout_s = 0\nupdate.release_key = "maker.pub"\n'
FIRMWARES = ["aarch64", *(["uefi"] if os.environ.get("URMQTT_EVERY_MACHINE") else [])]


class Site(Controlled):
    def __init__(self, folder):
        super().__init__(folder, SETTINGS, logins="")
        for name in "maker", "forger":
            channel.write_key(folder / f"{name}.key")

    @contextlib.contextmanager
    def running(self, image, firmware="bios"):
        drive = ["-drive", f"if=none,id=disk,format=raw,file={make_disk(image)}"]
        extra = [*drive, "-device", "virtio-blk-pci,drive=disk,bootindex=0"]
        with Guest(
            None, firmware=firmware, medium=None, address=f"{ADDRESS}/24", extra=extra
        ) as guest:
            guest.qmp("set-action", reboot="reset")
            guest.wait_for("URMQTT READY")
            self.machine, self.where, self.popen = (
                guest,
                ("127.0.0.1", guest.port),
                subprocess.Popen,
            )
            self.connect = lambda _: guest.connect()
            yield guest

    def release(self, version, kernel=KERNEL, signer="maker"):
        """Its image, and the options that prove it."""
        manifest = cbor2.loads(extract(TEMPLATE, "/urmqtt/manifest.cbor"))
        (self.folder / "manifest").write_bytes(cbor2.dumps([manifest[0], version, *manifest[2:]]))
        template = master(
            self.folder / "t.iso", "--manifest", self.folder / "manifest", kernel=kernel
        )
        out, key = self.folder / version, self.folder / f"{signer}.key"
        tool(
            "release",
            "--iso",
            template,
            "--tag",
            version,
            "--sign",
            key,
            "--out",
            out,
            checked=False,
        )
        image = self.configure(f"{version}.iso", options=["--iso", template])
        return image, "--release", out, "--release-key", key.with_suffix(".pub")

    @contextlib.contextmanager
    def restarting(self, times=1):
        """Gives a list, which afterwards has the console's text of each boot."""
        guest, boots = self.machine, []
        start = len(guest.serial)
        yield boots
        guest.wait_until(lambda: guest.serial.count("URMQTT READY", start) >= times, "ready")
        boots += guest.serial[start:].split("URMQTT READY")[:-1]

    def retain(self, payload):
        device = self.join("device")
        device.send(mqtt.publish("devices/device/state", payload, 1, retain=True))
        device.expect(mqtt.puback(1))

    def retained(self):
        return mqtt.parse_publish(self.watch("devices/#").next_packet(), mqtt.V3_1_1).payload


def test_an_upgrade_keeps_the_data_and_can_be_undone(tmp_path):
    site = Site(tmp_path)
    stolen = site.credential("stolen")
    with site.running(site.configure("disk.iso", options=["--iso", TEMPLATE])):
        site.retain(b"before")
        site.run("push", site.configure("renewed.blob", *site.renew()))
        renewed = site.fingerprint
        assert "no earlier image" in site.refusal("control", "rollback")
        assert "is older than" in site.refusal("push", *site.release("0.0.9"))
        forged = site.release("0.3.0", signer="forger")
        assert "not signed by update.release_key" in site.refusal("push", *forged)
        image, *proof = site.release("0.2.0", TEST_KERNEL)
        assert "prove it with --release" in site.refusal("push", image)
        assert "release 0.2.0: the image" in site.refusal("push", forged[0], *proof)

        with site.restarting() as boots:
            pushed = site.run("push", image, *proof)
        assert pushed.stdout.endswith(f"booted and confirmed\nfingerprint {site.fingerprint}\n")
        assert re.search(r"\[#{40}\] 100%", pushed.stderr)
        assert "development build" in boots[0] and "on trial" in boots[0]
        assert site.retained() == b"before"
        site.retain(b"after")
        site.control("revoke", stolen.cert_path)
        with site.restarting() as boots:
            site.machine.qmp("system_reset")
        assert "development build" in boots[0] and "trial" not in boots[0]

        with site.restarting() as boots:
            site.control("rollback")
        assert "development build" not in boots[0] and "trial" not in boots[0]
        assert re.findall(r"config: fingerprint (\w+)", boots[0]) == [renewed]
        assert site.retained() == b"after" and not site.admits(stolen)
    disk = Disk(tmp_path / "disk.iso")
    assert disk.info()["image"]["pushed"] == renewed
    assert f"pushed over it, and in force: {renewed}\n" in disk.run("info").stdout


def upload_image(site, client, image):
    for offset in range(0, len(image), 1 << 20):
        command(client, site.key, channel.UPLOAD_IMAGE, channel.piece(image, offset))


def test_a_trial_that_fails_returns_to_the_old_image(tmp_path):
    site = Site(tmp_path)
    first = site.configure("disk.iso", options=["--iso", TEMPLATE])
    packed, kernel = first.read_bytes(), files_in(first)["/urmqtt/x86_64/kernel"]
    with site.running(first):
        site.retain(b"kept")
        client = site.join("operator")
        for image, complaint in (flipped(packed, kernel.start), b"damaged"), (packed, b"no proof"):
            upload_image(site, client, image)
            status, reason = command(
                client, site.key, channel.TRY_IMAGE, channel.order(client, site.key, image)
            )
            assert status == REFUSED and complaint in reason

        for version, broken, last_words in [
            ("0.2.0", tmp_path / "config.toml", "the kernel cannot be loaded"),
            ("0.2.1", PINNED_KERNEL, "this kernel takes only those signed by"),
        ]:
            with site.restarting() as boots:
                assert "the trial failed" in site.refusal("push", *site.release(version, broken))
            assert last_words in boots[0] and "a trial was not confirmed" in boots[0]

        unreachable = "update.trial_timeout_s = 5\n"
        moved = site.configure(
            "moved.blob", (f'"{ADDRESS}/24"', '"192.0.2.9/24"'), more=unreachable
        )
        assert "network.address takes a reboot; give --reboot" in site.refusal("push", moved)
        with site.restarting(times=2) as boots:
            assert "the trial failed" in site.refusal("push", moved, "--reboot")
        assert "192.0.2.9" in boots[0] and "not confirmed within" in boots[1]
        assert site.retained() == b"kept"


def test_telemetry_expires_only_once_the_trial_is_confirmed(tmp_path):
    site = Site(tmp_path)
    image = site.configure(
        "disk.iso", more="storage.retention_days = 0\n", options=["--iso", TEMPLATE]
    )
    with site.hosted(disk=make_disk(image)):
        pass
    Disk(image).put_journal([[(0, b"ancient", b"1")]])
    with site.running(image) as guest:
        forgetful = site.configure("b.blob", ("[network]", "[network]\nmtu = 1400"))
        with site.restarting():
            site.run("push", forgetful, "--reboot", "--no-confirm")
        assert "ancient" in ask(site, "telemetry").stdout
        site.control("confirm")
        guest.wait_until(lambda: "ancient" not in ask(site, "telemetry").stdout, "expired")


@pytest.mark.parametrize("firmware", FIRMWARES)
def test_an_image_without_a_secret_is_enrolled_on_trial(tmp_path, firmware):
    site = Site(tmp_path)
    keyless = [('tls.cert = "server.pem"', ""), ('tls.key = "server.key"', "")]
    image = site.configure("public.iso", *keyless, options=["--iso", TEMPLATE])
    assert (tmp_path / "server.key.der").read_bytes() not in image.read_bytes()
    with site.running(image, firmware) as guest:
        pin = guest.wait_for(r"enrolment: key fingerprint (\w{64})")[1]
        whole = site.configure(
            "whole.iso", ("[network]", "[network]\nmtu = 1400"), options=["--iso", TEMPLATE]
        )
        with site.restarting() as boots:
            pushed = site.run("push", whole, "--reboot", trust=["--pin", pin])
        assert "# these take a reboot: network.mtu" in pushed.stdout and "%" not in pushed.stderr
        assert "MTU 1400" in boots[0] and "enrolment" not in boots[0]
        assert site.admits(site.credential("device"))

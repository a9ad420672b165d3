"""The template, and what packing does to it, as xorriso, sgdisk and cbor2 see them."""

import hashlib
import json
import re
import subprocess

import cbor2
import pytest

from tests.paths import BIN, BUILD, ROOT, TEMPLATE
from tests.system.images import (
    KERNEL,
    LOG_LEVEL,
    MENU_CHOICE,
    MENU_TIMEOUT,
    NAME,
    NETWORK_MTU,
    SECTOR,
    SLOT,
    SLOT_DIGEST,
    extract,
    files_in,
    flipped,
    make_blob,
    master,
    refusal,
    tool,
    with_extent,
)

MANIFEST = "/urmqtt/manifest.cbor"


@pytest.fixture(scope="module")
def files():
    return files_in(TEMPLATE)


@pytest.fixture
def blob(tmp_path):
    return make_blob(tmp_path / "blob", {NAME: "plant", MENU_TIMEOUT: 17})


def pack(blob, template):
    out = blob.with_name("packed.iso")
    tool("pack", blob, "--iso", template, "--out", out)
    return out.read_bytes()


def why_not(blob, template_bytes):
    template, out = blob.with_name("bad.iso"), blob.with_name("never.iso")
    template.write_bytes(template_bytes)
    reason = refusal("pack", blob, "--iso", template, "--out", out)
    assert not out.exists()
    return reason


def test_it_is_at_most_10_mb():
    assert TEMPLATE.stat().st_size <= 10_000_000


def test_it_is_a_valid_gpt_disk_with_an_efi_partition():
    report = subprocess.check_output(["/usr/sbin/sgdisk", "-v", "-p", TEMPLATE], text=True)
    assert "No problems found" in report
    assert " EF00 " in report


def test_its_digests_are_those_of_sha256sum():
    for folder, name in [("x86_64", "kernel"), ("aarch64", "kernel"), ("config", "slot")]:
        digest = hashlib.sha256(extract(TEMPLATE, f"/urmqtt/{folder}/{name}")).hexdigest()
        assert extract(TEMPLATE, f"/urmqtt/{folder}/digest") == f"{digest}  {name}\n".encode()
    assert extract(TEMPLATE, SLOT) == bytes(1 << 20)


def test_its_seal_is_what_openssl_makes_of_the_manuals_recipe(files):
    template, seal, start = TEMPLATE.read_bytes(), bytes(8), 0
    left_out = [files[path] for path in (SLOT, SLOT_DIGEST, MENU_CHOICE, "/urmqtt/seal")]
    for gap in [*sorted(left_out), slice(len(template), None)]:
        options = ["-macopt", "size:8", "-macopt", f"hexkey:{seal.hex()}{'0' * 16}", "-binary"]
        run = template[start : gap.start]
        seal = subprocess.check_output(["openssl", "mac", *options, "SIPHASH"], input=run)
        start = gap.stop
    assert template[files["/urmqtt/seal"]] == seal


def test_its_manifest_lists_every_key():
    encoded = extract(TEMPLATE, MANIFEST)
    format_version, release, keys, pinned_signer = manifest = cbor2.loads(encoded)
    tags = re.findall(r"^KEY\((\d+),", (ROOT / "cfgformat/keys.def").read_text(), re.MULTILINE)
    assert (format_version, pinned_signer) == (1, b"")
    assert tool("--version").split()[1] == release
    assert list(keys) == [int(tag) for tag in tags]
    assert keys[LOG_LEVEL] == 3
    assert cbor2.dumps(manifest, canonical=True) == encoded


def test_its_sbom_names_what_the_kernel_holds_and_the_notices_cover_that():
    sbom = json.loads(extract(TEMPLATE, "/urmqtt/sbom.json"))
    programs = [KERNEL.with_suffix(".elf"), KERNEL.with_name("database-program.elf")]
    symbols = subprocess.check_output(["llvm-nm-19", *programs], text=True)
    marks = {
        "bearssl": " br_",
        "libsodium": " crypto_",
        "libcbor": " cbor_",
        "rust-ring": " ring_core_",
        "sqlite3": " sqlite3_",
    }
    linked = {name for name, mark in marks.items() if mark in symbols}
    assert {part["name"] for part in sbom["components"]} == {*linked, "grub2"}

    kernels = sbom["metadata"]["component"]["components"]
    assert {kernel["name"]: kernel["hashes"][0]["content"] for kernel in kernels} == {
        path: hashlib.sha256(extract(TEMPLATE, path)).hexdigest()
        for path in ("/urmqtt/x86_64/kernel", "/urmqtt/aarch64/kernel")
    }

    notices = extract(TEMPLATE, "/urmqtt/notices.txt").decode()
    for part in sbom["components"]:
        assert f"\n{part['name']} {part['version']} (" in notices
    grub = re.search(r"source grub2=(\S+)", notices)[1]
    assert grub.encode() in extract(TEMPLATE, "/boot/bios.img") + extract(TEMPLATE, "/boot/esp.img")
    assert "GNU GENERAL PUBLIC LICENSE" in notices


def test_it_names_no_path_of_the_machine_that_built_it():
    assert str(BUILD).encode() not in TEMPLATE.read_bytes()


def test_pack_equals_mastering_with_the_same_blob(blob, tmp_path):
    assert pack(blob, TEMPLATE) == master(tmp_path / "mastered.iso", "--blob", blob).read_bytes()


def test_pack_changes_only_slot_digest_and_menu_choice(blob, files):
    template, packed = TEMPLATE.read_bytes(), bytearray(pack(blob, TEMPLATE))
    assert packed[files[SLOT]] == blob.read_bytes().ljust(1 << 20, b"\0")
    assert b"\ndefault=live\ntimeout=17\n" in packed[files[MENU_CHOICE]]
    for path in (SLOT, SLOT_DIGEST, MENU_CHOICE):
        assert packed[files[path]] != template[files[path]]
        packed[files[path]] = template[files[path]]
    assert packed == template


def test_nothing_remains_of_an_earlier_configuration(blob, tmp_path):
    longer = make_blob(tmp_path / "longer", {NAME: "x" * 63, MENU_TIMEOUT: 600})
    assert pack(blob, master(tmp_path / "used.iso", "--blob", longer)) == pack(blob, TEMPLATE)


@pytest.mark.parametrize(
    "path",
    [
        "/urmqtt/x86_64/kernel",
        "/urmqtt/aarch64/kernel",
        "/boot/esp.img",
        "/boot/grub/grub.cfg",
        "/urmqtt/seal",
    ],
)
def test_a_flipped_bit_in_the_template_is_refused(blob, files, path):
    assert "damaged" in why_not(blob, flipped(TEMPLATE.read_bytes(), files[path].stop - 1))


def test_a_broken_layout_is_refused(blob, files):
    template, slot = TEMPLATE.read_bytes(), files[SLOT]
    size = slot.stop - slot.start
    for reason, broken in {
        "cut short": template[:-1],
        "not an ISO": template[SECTOR:],
        f"overlaps {SLOT}": with_extent(template, slot, slot.start, size + 1),
        "overlaps the directories": with_extent(template, slot, 16 * SECTOR, size),
        "damaged directory": with_extent(template, slot, len(template) - SECTOR, size),
        "cannot have 0 bytes": with_extent(template, slot, slot.start, 0),
        "cannot have 70 bytes": with_extent(template, files[SLOT_DIGEST], slot.start - SECTOR, 70),
        f"{SLOT} is missing": template.replace(b"SLOT.;1", b"SLOP.;1"),
        "is listed twice": template.replace(b"SEAL.;1", b"CONFIG;"),
    }.items():
        assert reason in why_not(blob, broken)


def test_a_blob_too_big_for_the_slot_is_refused(tmp_path):
    filters = [f"{number:03}/" + "x" * 1000 for number in range(256)]
    identities = [f"{number:04}" + "x" * 200 for number in range(1024)]
    lists = dict.fromkeys((603, 604, 606, 607), filters) | {605: identities}
    blob = make_blob(tmp_path / "blob", lists)
    reason = why_not(blob, TEMPLATE.read_bytes())
    assert f"{blob.stat().st_size} bytes" in reason
    assert str(1 << 20) in reason


def test_an_older_template_takes_only_what_its_kernel_knows(tmp_path):
    _, release, keys, _ = cbor2.loads(extract(TEMPLATE, MANIFEST))
    del keys[NETWORK_MTU]
    keys |= {LOG_LEVEL: 2, MENU_TIMEOUT: 60}
    (tmp_path / "manifest").write_bytes(cbor2.dumps([1, "0.0.7", keys, b"", "a later field"]))
    old = master(tmp_path / "old.iso", "--manifest", tmp_path / "manifest")

    def reason(settings):
        return why_not(make_blob(tmp_path / "blob", settings), old.read_bytes())

    assert re.search(r"network.mtu .* 0.0.7; it needs release 0.1.0", reason({NETWORK_MTU: 1400}))
    assert re.search(f'log_level = "debug" .* release {release}', reason({LOG_LEVEL: 3}))
    assert "boot.menu_timeout_s is over the limit of 60" in reason({MENU_TIMEOUT: 61})
    known = make_blob(tmp_path / "blob", {LOG_LEVEL: 1, MENU_TIMEOUT: 60})
    assert known.read_bytes() in pack(known, old)


def test_a_newer_format_asks_for_a_newer_tool(blob, files):
    template = bytearray(TEMPLATE.read_bytes())
    template[files[MANIFEST].start + 1] = 2
    assert "image format 2 is unknown" in why_not(blob, template)


def test_mastering_leaves_nothing_behind_when_it_fails(tmp_path):
    def attempt(*options):
        command = [BIN / "urmqtt-master.checked", "--kernel", KERNEL, "--out", tmp_path / "x.iso"]
        result = subprocess.run([*command, *options], capture_output=True, text=True)
        assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
        return result.stderr

    assert "No such file" in attempt("--blob", tmp_path / "missing")
    assert "the slot holds" in attempt("--blob", TEMPLATE)
    assert "single quote" in attempt("--cmdline", "'; halt")
    assert "64 hexadecimal digits" in attempt("--pinned-signer", "abcd")

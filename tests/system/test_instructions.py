"""Each kernel picks its cryptography by its processor, and that code agrees with the portable one.

The comparison runs in the core's loop, so the tick interrupts it: see tests/unit/agreement.h.
"""

from collections.abc import Callable
from pathlib import Path

import pytest

from tests.system.boot_kit import Site
from tests.system.guest import HAS_KVM, Guest
from tests.system.test_aarch64 import NEWEST, virt, with_test_kernel

CHOICE = r"crypto: the known-answer tests pass, with (.*)\r"
DIFFERENCE = r"agreement: (.*) differs\r"


@pytest.mark.skipif(HAS_KVM, reason="a real processor need not have what these models have")
@pytest.mark.parametrize(
    ("cpu", "names"),
    [("qemu64", "no special instructions"), ("max,-xsave,-sha-ni", "AES, CRC-32C, ADX")],
)
def test_only_what_the_processor_has_is_used(
    boot: Callable[..., Guest], cpu: str, names: str
) -> None:
    with boot(cpu=cpu) as guest:
        assert guest.wait_for(CHOICE)[1] == names


def test_x86_64_agrees_with_the_portable_code(boot: Callable[..., Guest]) -> None:
    with boot("crypto") as guest:
        assert {"AES", "CRC-32C", "AVX2"} <= set(guest.wait_for(CHOICE)[1].split(", "))
        assert guest.wait_for(DIFFERENCE)[1] == "nothing"


def test_aarch64_agrees_with_the_portable_code_under_pac_and_bti(tmp_path: Path) -> None:
    with virt(with_test_kernel(Site(tmp_path), "crypto"), cpu=NEWEST) as guest:
        assert guest.wait_for(CHOICE)[1] == "AES, SHA-256, CRC-32C"
        assert guest.wait_for(DIFFERENCE)[1] == "nothing"

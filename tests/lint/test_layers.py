"""A folder includes only what lies below it, and the I/O-free layers keep no global state."""

import re
import subprocess

import pytest

from tests.lint.sources import files
from tests.paths import BUILD, ROOT

KERNEL = [
    "arch",
    "base",
    "arch/hosted",
    "drivers",
    "crypto",
    "net",
    "tls",
    "mqtt",
    "access",
    "broker",
    "database",
    "store",
    "diagnosis",
    "ops",
]
ORDER = [
    "cfgformat/",
    *(f"kernel/{layer}/" for layer in [*KERNEL, "sandbox", "main"]),
    "urmqtt-config/lib/",
    "urmqtt-config/",
    "",
]
WITHOUT_IO = KERNEL[KERNEL.index("crypto") :]


def height(path):
    return ORDER.index(max((folder for folder in ORDER if path.startswith(folder)), key=len))


def includes(name):
    return re.findall(r'^#include "(.+)"', (ROOT / name).read_text(), re.MULTILINE)


def test_no_include_reaches_upward():
    upward = [
        (name, header)
        for name in files("*.c", "*.h")
        for header in includes(name)
        if height(header) > height(name)
    ]
    assert upward == []


def test_layers_without_io_include_no_hardware():
    hardware = [
        (name, header)
        for name in files(*(f":(glob)kernel/{layer}/*.[ch]" for layer in WITHOUT_IO))
        for header in includes(name)
        if header.startswith(("kernel/arch/", "kernel/drivers/"))
    ]
    assert hardware == []


@pytest.mark.parametrize("layer", [n for n in WITHOUT_IO if (ROOT / "kernel" / n).is_dir()])
def test_layer_has_no_writable_global(layer):
    library = "database-program" if layer == "database" else layer
    archive = BUILD / f"kernel/lib{library}.host.a"
    symbols = subprocess.check_output(["llvm-objdump-19", "--syms", archive], text=True)
    assert re.findall(r" O \.(?:bss|data)(?!\.rel\.ro).*", symbols) == []

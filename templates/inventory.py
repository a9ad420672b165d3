"""Writes the template's SBOM and licence notices from what the linker put into its kernels."""

import argparse
import hashlib
import json
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

ROOT = Path(__file__).resolve().parent.parent

# For each library in cmake/third_party.cmake: its source package, its licence, and the texts.
LIBRARIES = {
    "bearssl": ("bearssl", "MIT", "LICENSE.txt"),
    "cbor": ("libcbor", "MIT", "LICENSE.md"),
    "ring": ("rust-ring", "Apache-2.0 AND ISC", "LICENSE* third_party/fiat/LICENSE"),
    "sodium": ("libsodium", "ISC", "LICENSE"),
    "sqlite": ("sqlite3", "blessing", "LICENSE.md"),
}
LOADERS = ["grub-pc-bin", "grub-efi-amd64-bin"]
TOOLS = "clang-19 lld-19 llvm-19 grub-common libisoburn1 libisofs6 dosfstools mtools".split()

SOURCE_OFFER = """\
The boot loaders are GNU GRUB, put together by grub-mkimage from Debian's unmodified modules.
Their Corresponding Source is Debian's source package grub2, version {version}:

    apt-get source grub2={version}

Debian's snapshot archive keeps every version. The commands that make the loaders are in
templates/make-loaders in urMQTT's source. The publisher of this release offers a copy of all
this to anyone who asks, at no more than the cost of conveying it, for at least three years
from its publication (GNU GPL version 3, section 6).
"""

Json = dict[str, object]


@dataclass
class Component:
    kind: str
    name: str
    version: str
    licence: str
    notices: list[str]
    details: Json = field(default_factory=dict)

    def as_cyclonedx(self) -> Json:
        return {
            "type": self.kind,
            "bom-ref": self.name,
            "name": self.name,
            "version": self.version,
            "licenses": [{"expression": self.licence}],
            **self.details,
        }

    def as_notice(self) -> str:
        title = f"{self.name} {self.version} ({self.licence})"
        return "\n".join([title, "=" * len(title), "", *self.notices])


def sha256(digest: str) -> list[Json]:
    return [{"alg": "SHA-256", "content": digest}]


def properties(values: dict[str, str]) -> list[Json]:
    return [{"name": f"urmqtt:{name}", "value": value} for name, value in values.items()]


def purl(package: str, version: str, architecture: str) -> str:
    return f"pkg:deb/debian/{package}@{quote(version, safe=':')}?arch={architecture}"


def installed(package: str, field_name: str = "Version") -> str:
    command = ["dpkg-query", "--show", f"--showformat=${{{field_name}}}", package]
    return subprocess.check_output(command, text=True)


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def linked_objects(link_maps: list[Path]) -> dict[str, set[str]]:
    """The objects that give code or data, by library. Only third-party archives have no folder."""
    section = re.compile(r" lib([\w-]+)\.\w+\.a\((.+?)\.o\):\(\.(?:text|rodata|data|bss)")
    objects: dict[str, set[str]] = {}
    for link_map in link_maps:
        for name, member in section.findall(text_of(link_map)):
            objects.setdefault(name, set()).add(member)
    return objects


def library(name: str, objects: set[str], cache: Path) -> Component:
    if name not in LIBRARIES:
        sys.exit(f"{__file__}: the kernel links {name}; add its licence to LIBRARIES")
    package, licence, texts = LIBRARIES[name]
    pins = (line.split() for line in text_of(ROOT / "cmake/sources.txt").splitlines())
    _, _, form, digest = next(pin for pin in pins if pin[:1] == [package])
    tree = cache / "sources" / f"{package}-{digest[:12]}"
    revision, *downloads = text_of(tree / ".origin").splitlines()

    facts = {"source-form": form, "linked-objects": " ".join(sorted(objects))}
    for download_digest, file_name in map(str.split, downloads):
        facts[f"sha256:{Path(file_name).name}"] = download_digest
    details: Json = {
        "purl": purl(package, revision, "source"),
        "hashes": sha256(digest),
        "properties": properties(facts),
    }
    upstream_version = re.split(r"[+-]", revision)[0]
    notices = [text_of(path) for names in texts.split() for path in sorted(tree.glob(names))]
    return Component("library", package, upstream_version, licence, notices, details)


def grub() -> Component:
    versions = {installed(package, "source:Version") for package in LOADERS}
    if len(versions) > 1:
        sys.exit(f"{__file__}: {' and '.join(LOADERS)} differ in version; upgrade them")
    (version,) = versions
    notices = [
        SOURCE_OFFER.format(version=version),
        text_of(Path("/usr/share/doc/grub-common/copyright")),
        text_of(Path("/usr/share/common-licenses/GPL-3")),
    ]
    details: Json = {"purl": purl("grub2", version, "source")}
    return Component("application", "grub2", version, "GPL-3.0-or-later", notices, details)


def urmqtt(version: str, kernels: list[Path]) -> Component:
    notices = [text_of(ROOT / "LICENSE-MIT"), text_of(ROOT / "LICENSE-APACHE")]
    files = [
        {
            "type": "file",
            "name": f"/urmqtt/{kernel.parent.name}/kernel",
            "hashes": sha256(hashlib.sha256(kernel.read_bytes()).hexdigest()),
        }
        for kernel in kernels
    ]
    licence = "MIT OR Apache-2.0"
    return Component("operating-system", "urMQTT", version, licence, notices, {"components": files})


def sbom(product: Component, parts: list[Component]) -> Json:
    """With no timestamp or serial number, which would make two builds differ."""
    tools = [{"type": "application", "name": name, "version": installed(name)} for name in TOOLS]
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": product.as_cyclonedx(), "tools": {"components": tools}},
        "components": [part.as_cyclonedx() for part in parts],
        "dependencies": [{"ref": product.name, "dependsOn": [part.name for part in parts]}],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", required=True)
    parser.add_argument("--cache", required=True, type=Path)
    parser.add_argument("--kernel", required=True, type=Path, action="append")
    parser.add_argument("--map", required=True, type=Path, action="append")
    parser.add_argument("--out", required=True, type=Path)
    arguments = parser.parse_args()

    product = urmqtt(arguments.version, arguments.kernel)
    linked = sorted(linked_objects(arguments.map).items())
    parts = [*(library(name, objects, arguments.cache) for name, objects in linked), grub()]
    notices = "\n\n".join(component.as_notice() for component in [product, *parts])
    (arguments.out / "notices.txt").write_text(notices, encoding="utf-8")
    (arguments.out / "sbom.json").write_text(json.dumps(sbom(product, parts), indent=2) + "\n")


if __name__ == "__main__":
    main()

"""Times the broker's password check against OpenSSL's PBKDF2, through Python's hashlib.

python3 -m tests.bench.passwords [ROUNDS]
"""

import hashlib
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from tests import accounts, pki
from tests.paths import BIN, BUILD, ROOT
from tests.system.workbench import REQUIRED

SCHEMES = [(accounts.OURS, "sha256", 1000), ("$7$", "sha512", 101), ("$7$", "sha512", 1000)]
USERS = 5000
LOGINS = "device-1234:right\ndevice-1234:wrong\ndevice-9999:wrong\n"


def build_checker(folder):
    """The tests' own copy runs under the sanitizers."""
    libraries = [f"kernel/lib{name}.host.a" for name in ("access", "crypto", "base")]
    libraries += ["cfgformat/libcfgformat.host.a"]
    libraries += [f"lib{name}.host.a" for name in ("cbor", "sodium", "bearssl", "ring")]
    commands = subprocess.check_output(["ninja", "-C", BUILD, "-t", "commands", "crypto.host"])
    words = commands.decode().split()
    headers = {f"-I{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"}
    source = ROOT / "tests/system/tools/check_passwords.c"
    command = ["clang-19", "-O2", "-fuse-ld=lld", "-Wl,--gc-sections", f"-I{ROOT}", *headers]
    subprocess.run([*command, source, *libraries, "-o", folder / "check"], cwd=BUILD, check=True)


def measure(folder, scheme, iterations, rounds):
    hashed = accounts.line("", "right", scheme, iterations)
    (folder / "accounts").write_text("".join(f"device-{n:04}{hashed}\n" for n in range(USERS)))
    settings = ["--set", "tls.client_auth=either", "--set", "accounts.file=accounts"]
    pack = [BIN / "urmqtt-config", "pack", "config.toml", "--out", "a.blob", *settings]
    subprocess.run(pack, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    check = [folder / "check", folder / "a.blob", rounds]
    rows = [
        row.split() for row in subprocess.check_output(check, input=LOGINS.encode()).splitlines()
    ]
    return int(rows[0][1]), [float(row[2]) for row in rows]


def main(rounds="500"):
    with tempfile.TemporaryDirectory(dir=BUILD) as temporary:
        folder = Path(temporary)
        pki.standard(folder)
        (folder / "config.toml").write_text(REQUIRED)
        build_checker(folder)
        for scheme, algorithm, iterations in SCHEMES:
            steps, (right, wrong, unknown) = measure(folder, scheme, iterations, rounds)
            peer = partial(hashlib.pbkdf2_hmac, algorithm, b"right", bytes(16), iterations)
            openssl = 1e6 * min(timeit.repeat(peer, number=1, repeat=int(rounds)))
            print(
                f"{scheme}{iterations}: right {right:.0f}, wrong {wrong:.0f}, unknown user "
                f"{unknown:.0f}, a step {right / steps:.0f}, OpenSSL {openssl:.0f} µs; "
                f"ratio {right / openssl:.2f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

import os
import re
import shutil
import subprocess

from tests.paths import ROOT


def test_two_builds_give_the_same_kernel_and_template(tmp_path):
    # It stands before ccache, and fails if the second build could get the first one's objects.
    guard = tmp_path / "ccache"
    guard.write_text(f"""#!/bin/sh
        case $PWD in */repro/first/*) ;; *) [ -n "$CCACHE_NAMESPACE" ] || exit 1 ;; esac
        exec {shutil.which("ccache")} "$@"
    """)
    guard.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    output = subprocess.check_output([ROOT / "scripts/repro"], env=environment, text=True)
    compared = re.findall(r"^[0-9a-f]{64}  (.+)$", output, re.MULTILINE)
    kernels = {"kernel/x86_64/kernel", "kernel/aarch64/kernel"}
    assert kernels | {"template.iso", "builder.wasm"} <= set(compared)

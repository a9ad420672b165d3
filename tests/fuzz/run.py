"""Runs one fuzz target from its seeds: python3 -m tests.fuzz.run NAME [LIBFUZZER_FLAG...]

seeds/NAME.py has a function seeds() that yields inputs, and may set RUNS and MAX_LENGTH.
With no flags the run is short and seeded. For a long one: -runs=-1 -max_total_time=3600 -seed=0
"""

import ctypes
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.paths import BIN, BUILD

ADDR_NO_RANDOMIZE = 0x40000


def main(name, *flags):
    module = importlib.import_module(f"tests.fuzz.seeds.{name}")
    # libFuzzer learns from compared values, addresses too. A container may refuse this.
    ctypes.CDLL(None).personality(ctypes.c_ulong(ADDR_NO_RANDOMIZE))
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(module.seeds()):
            Path(corpus, f"seed-{number}").write_bytes(seed)
        defaults = [
            "-seed=1",
            "-reload=0",  # it would read the corpus again each second
            f"-runs={getattr(module, 'RUNS', 30_000)}",
            f"-max_len={getattr(module, 'MAX_LENGTH', 4096)}",
            "-timeout=20",
            "-verbosity=0",
            "-print_final_stats=1",
            f"-artifact_prefix={BUILD}/{name}-",
        ]
        return subprocess.run([BIN / f"{name}_fuzz", *defaults, *flags, corpus]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

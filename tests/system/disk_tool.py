"""Runs urmqtt-disk as a user would, on disks that can be copied and damaged."""

import json
import os
import subprocess

from tests.paths import BIN
from tests.system import journal_bytes
from tests.system.workbench import ENVIRONMENT

TOOL = BIN / "urmqtt-disk.checked"
MIB = 1 << 20
SUPERBLOCK_OFFSET = 100 * MIB


def run_tool(*arguments, status=0, stdout=subprocess.PIPE):
    """Line endings come through as they are."""
    result = subprocess.run(
        [TOOL, *arguments], stdout=stdout, stderr=subprocess.PIPE, env=ENVIRONMENT, timeout=120
    )
    result.stdout, result.stderr = (result.stdout or b"").decode(), result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


class Disk:
    def __init__(self, path):
        self.path = path

    def run(self, command, *arguments, **options):
        """Asserts that nothing is written without --write."""
        os.utime(self.path, (0, 0))
        result = run_tool(command, self.path, *arguments, **options)
        assert "--write" in arguments or self.path.stat().st_mtime == 0
        return result

    def info(self, **options):
        return json.loads(self.run("info", "--json", **options).stdout)

    def copy(self, path):
        subprocess.run(["cp", "--sparse=always", self.path, path], check=True)
        return Disk(path)

    def put(self, offset, data):
        with open(self.path, "r+b") as file:
            file.seek(offset)
            file.write(data)

    def put_journal(self, rings, **options):
        offset, volume = self.region_offsets()["journal"], bytes.fromhex(self.info()["volume"])
        self.put(offset, journal_bytes.region(volume, rings, **options))
        return offset

    def region_offsets(self):
        """Of a disk that has not grown."""
        offsets, offset = {}, SUPERBLOCK_OFFSET + MIB
        for name, size in self.info()["regions"].items():
            offsets[name] = offset
            offset += size
        return offsets

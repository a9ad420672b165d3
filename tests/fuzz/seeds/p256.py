"""The P-256 cases of NIST's SigVer.rsp, valid and invalid."""

import re
from collections.abc import Iterator

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography_vectors import open_vector_file

RUNS = 150
MAX_LENGTH = 300


def seeds() -> Iterator[bytes]:
    with open_vector_file("asymmetric/ECDSA/FIPS_186-3/SigVer.rsp", "r") as file:
        section = file.read().split("[P-256,SHA-256]")[1].split("[")[0]
    for message, x, y, r, s in re.findall(r"Msg = (\w+)" + r"\s+\w+ = (\w+)" * 4, section):
        signature = encode_dss_signature(int(r, 16), int(s, 16))
        yield bytes.fromhex(f"04{x}{y}{len(message) // 2:02x}{message}") + signature

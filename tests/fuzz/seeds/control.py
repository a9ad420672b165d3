import hashlib

RUNS = 20_000
MAX_LENGTH = 512


def entry(kind, key, value=b""):
    return bytes([kind, len(key)]) + key + len(value).to_bytes(2, "big") + value


def seeds():
    mark = hashlib.sha256().digest()[:8]
    account = b"\4plug\0\0\3\xe8" + bytes(32)
    entries = [entry(0, bytes(8) + b"\7"), entry(1, b"a*"), entry(2, b"b"), entry(2, b"cc")]
    entries += [entry(3, b"old", mark), entry(3, b"plug", mark + account)]
    return [b"\1\0", b"\1\4" + bytes(96) + b"name", b"\1" + b"".join(entries)]

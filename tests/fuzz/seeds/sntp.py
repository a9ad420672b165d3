RUNS = 50_000
MAX_LENGTH = 96


def seeds():
    stamps = "ee000000 00000000 01020304 05060708 ee000001 80000000 ee000001 80010000"
    yield bytes.fromhex("240206ec 00000100 00000200 0a000001" + stamps)
    for code in (b"RATE", b"DENY", b"RSTR"):
        yield bytes.fromhex("e4000000 00000000 00000000" + code.hex() + stamps)

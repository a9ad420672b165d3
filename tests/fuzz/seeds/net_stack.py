import struct

from tests.fuzz.seeds import net_packet

RUNS = 10_000
MAX_LENGTH = 1024

SEGMENT, FRAME, ROUND, WAIT, CALL, CALL_ON_RECEIVE, RATION_MEMORY, TOGGLE_LINK, REPORT = (
    bytes([step]) for step in range(9)
)
PAUSE, RESUME, CLOSE, ABORT, PROBE, SEND = (CALL + bytes([call]) for call in (0, 1, 2, 3, 4, 200))
FIN, ACK = 1, 16


def segment(flags=ACK, gap=0, acknowledged=0, window=65535, size=0):
    return SEGMENT + struct.pack(">BhhHH", flags, gap, acknowledged, window, size)


def report(acknowledged, *edges):
    return REPORT + struct.pack(f">HB{len(edges)}h", acknowledged, len(edges) // 2 - 1, *edges)


def seeds():
    scripts = [
        [segment(gap=1000, size=1460), segment(gap=4000, size=9), segment(size=1000), ROUND],
        [PAUSE, segment(size=1460) * 4, segment(ACK | FIN), RESUME, ROUND, segment(acknowledged=1)],
        [SEND, ROUND, segment() * 4, ROUND, segment(acknowledged=2920), WAIT, b"\x0c"],
        [SEND, segment(window=0), WAIT, b"\x0d", segment(), CLOSE, ROUND, ABORT],
        [
            PROBE,
            TOGGLE_LINK,
            ROUND,
            RATION_MEMORY,
            b"\x08",
            CALL_ON_RECEIVE,
            b"\2",
            segment(size=1),
        ],
        *([SEND, ROUND, FRAME, bytes([len(frame)]), frame] for frame in net_packet.seeds()),
    ]
    for number, script in enumerate(scripts):
        yield bytes([number]) + b"".join(script)
    measured = [SEND, WAIT, b"\5", segment(acknowledged=1460), WAIT, b"\5"]
    with_sack = [
        [report(0, 7300, 9000, 1460, 4380), ROUND, report(4380, 2920, 9000), WAIT, b"\7"],
        [report(0, 1460, 2920), report(2920, -1460, 0), report(0, 1, 2, 3, 4), WAIT, b"\4"],
        [WAIT, b"\x0a", report(1460, 4380, 8760), ROUND, CLOSE, ROUND],
        [*scripts[0], segment(gap=-500, size=1000), segment(gap=-2000, size=9)],
    ]
    for script in with_sack:
        yield b"\3" + b"".join(measured + script)

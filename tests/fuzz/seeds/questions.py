RUNS = 1500
MAX_LENGTH = 1100


def seeds():
    yield b'identity="pump \\x22 7" prefix=p only=away cursor=3.17\n'
    yield b'since=-5 until=1900000000000 topic="devices/+/#" cursor=77/0.1.1.4096/63.9.2.8192'
    yield (
        b'connected identity="a" proof="plain" client_id="b" address="10.0.0.1" version="5.0" '
        b"keep_alive_s=60 time=1 subscriptions=1 queued=2 in_flight=3 queued_bytes=4\n"
        b'away identity="a" expires_in_s=9\nnews of=tomorrow\n'
        b'refused count=3 key="k" cause="\\x1b"\nend time=2 cursor="1.2"\n'
    )
    yield b'record time=1 topic="t" size=3\n\n\0\xff\nend cursor="1/0.1.1.0" more=1\n'
    yield b'error text="no"\n'
    yield b"\xff" * 1100

MAX_LENGTH = 200


def seeds():
    yield from [b"help", b" status\r\n", b"log level", b"log\tlevel  debug\n", b"reboot"]
    yield b"\x01" * 70 + "\u20ac".encode() * 40
    yield b"reboot now\nURMQTT READY"

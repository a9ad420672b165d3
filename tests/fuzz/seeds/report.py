import json

RUNS = 6000


def ones(names):
    return dict.fromkeys(names.split(), 1)


def speeds(names):
    return {f"{name}_bytes_per_s": 1234567 for name in names.split()}


REPORT = {
    "urmqtt_diagnosis": 1,
    **{"release": "0.1.0", "name": 'é "\\ 😀', "time": "2030-01-01T00:00:00Z", "entropy": "RDSEED"},
    "processor": {"architecture": "x86_64", "model": "m", "hypervisor": "", "emulated": False}
    | {"cores": 2, "counter_hz": None},
    "memory": ones("ram_bytes heap_bytes measured_bytes latency_ns") | speeds("fill copy read"),
    "crypto": {"hardware_aes": True}
    | speeds("aes_128_gcm chacha20_poly1305 sha256")
    | ones("x25519_per_s p256_sign_per_s p256_verify_per_s"),
    "network": {"card": "virtio-net", "mac": "52:54:00:12:34:56", "interrupts": True},
    "pci": [{"address": "00:00.0", "id": "8086:29c0", "name": "bridge"}],
    "disks": [
        {"name": "virtio-blk", "outcome": "written"}
        | ones("bytes block_bytes random_reads_per_s test_offset test_bytes commits_per_s")
        | speeds("read write")
    ],
}


def seeds():
    yield f"urMQTT\r\n{json.dumps(REPORT)}\r\ndone\r\n".encode()
    later = REPORT | {"later": [{"a": None}, -1.5e3, True]}
    yield json.dumps(later, indent=1, sort_keys=True, ensure_ascii=False).encode()

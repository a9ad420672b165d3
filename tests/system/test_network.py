"""The network stack against Linux's, through urmqtt-hosted."""

import random
import re
import signal
import socket
import ssl
import subprocess
import threading
import time

import pytest

from tests import mqtt
from tests.system.hosted import ADDRESS, STATIC_NETWORK, Hosted
from tests.system.namespace import DEADLINE_S, Namespace
from tests.system.workbench import REQUIRED

PORT = 8883
TOPIC = "devices/device-1/data"
CORES = 4  # so that most flows are on a core that has the interface from core 0
DEBUG = '[observability]\nlog_level = "debug"\n'


@pytest.fixture(name="namespace")
def namespace_fixture():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture(name="start")
def start_fixture(bench, namespace):
    def start(settings, **options):
        bench.compile(REQUIRED + settings)
        return Hosted(namespace, bench / "out.blob", cores=CORES, **options)

    return start


@pytest.fixture(name="connect")
def connect_fixture(bench, namespace):
    def connect(name, address=ADDRESS, receive_buffer=None, inside=namespace):
        context = ssl.create_default_context(cafile=bench / "ca.pem")
        context.load_cert_chain(bench / f"{name}.pem", bench / f"{name}.key")
        plain = inside.socket()
        if receive_buffer:
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        plain.connect((address, PORT))
        stream = context.wrap_socket(plain, server_hostname="localhost")
        exchange(stream, mqtt.connect(name), mqtt.connack())
        return stream

    return connect


def expect(stream, packet):
    with stream.makefile("rb", buffering=0) as reader:
        received = bytearray()
        while len(received) < len(packet) and (more := reader.read(len(packet) - len(received))):
            received += more
    is_as_expected = received == packet  # pytest would take minutes to explain a large difference
    assert is_as_expected, f"{len(received)} of {len(packet)} bytes: {received[:16].hex()}"


def exchange(stream, request, reply):
    stream.sendall(request)
    expect(stream, reply)


def ping(namespace, *options):
    namespace.run(["ping", "-c", "1", "-w", "30", *options])


def counter(namespace, name):
    """One of Linux's TCP statistics."""
    lines = namespace.run(["cat", "/proc/net/snmp", "/proc/net/netstat"]).stdout.splitlines()
    names, values = ([w for line in lines[i::2] for w in line.split()] for i in (0, 1))
    return int(values[names.index(name)])


def dnsmasq(namespace, address, *options):
    server = namespace.popen(
        [
            *("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping"),
            *("--leasefile-ro", "--dhcp-authoritative", "--dhcp-option=option:T1,3"),
            f"--dhcp-range={address},{address},2m",
            *options,
        ],
        stderr=subprocess.PIPE,
        text=True,
    )
    assert any("DHCP, IP range" in line for line in server.stderr)
    return server


def test_ping_and_a_closed_port(start, namespace):
    with start(STATIC_NETWORK):
        ping(namespace, ADDRESS)
        ping(namespace, "-s", "1472", ADDRESS)
        ping(namespace, "-R", ADDRESS)
        with pytest.raises(ConnectionRefusedError):
            namespace.connect(ADDRESS, 22)


def test_a_peer_behind_a_gateway_outside_the_prefix(start, namespace):
    namespace.run(["ip", "address", "add", "198.51.100.7/32", "dev", "lo"])
    with start(STATIC_NETWORK.replace("/24", "/32") + f'gateway = "{namespace.address}"\n'):
        ping(namespace, "-I", "198.51.100.7", ADDRESS)
        ping(namespace, "-I", "198.51.100.7", ADDRESS)


def test_a_lease_from_dnsmasq_is_renewed_under_a_live_connection(start, namespace, connect):
    routes = "--dhcp-option=121,10.0.0.0/8,192.0.2.8,0.0.0.0/0,192.0.2.9"
    server = dnsmasq(namespace, "192.0.2.50", "--dhcp-option=26,1400", routes)
    with start(DEBUG) as broker:
        broker.wait_for(r"net: address 192.0.2.50/24 \(DHCP\), gateway 192.0.2.9, MTU 1400$")
        with connect("device-1", broker.address) as device:
            assert device.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG) == 1360
            broker.wait_for("192.0.2.1 grants a lease of 120 s", start=len(broker.log))
            exchange(device, mqtt.PINGREQ, mqtt.PINGRESP)
    server.terminate()
    grants = re.findall(r"DHCPACK\(tap0\) 192.0.2.50 \S+ urmqtt$", server.stderr.read(), re.M)
    assert len(grants) >= 2


def test_a_lone_address_from_dnsmasq_reaches_each_router_on_the_link(start, namespace, connect):
    """The classless routes have no default, so the router option gives it."""
    options = ["1,255.255.255.255", "3,172.31.1.1", "26,1460", "121,10.0.0.0/8,172.31.1.8"]
    dnsmasq(namespace, "192.0.2.50", *(f"--dhcp-option={option}" for option in options))
    arp = namespace.call(socket.socket, socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x806))
    arp.settimeout(DEADLINE_S)
    with arp, start("") as broker:
        broker.wait_for(r"192.0.2.50/32 \(DHCP\), gateway 172.31.1.1, MTU 1460$")
        for peer, router in ("10.1.2.3", "172.31.1.8"), ("198.51.100.7", "172.31.1.1"):
            for address in peer, router:
                namespace.run(["ip", "address", "add", f"{address}/32", "dev", "lo"])
            ping(namespace, "-I", peer, broker.address)
            while arp.recv(28)[24:] != socket.inet_aton(router):
                pass
        with connect("device-1", broker.address) as device:
            assert device.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG) == 1420


def test_a_router_s_fragmentation_needed_lowers_the_path_mtu(start, namespace, connect):
    payload = random.Random(3).randbytes(100_000)
    with Namespace() as far:
        thread = far.call(threading.get_native_id)
        near_side = f"""link add near type veth peer name far netns {thread}
                        address add 198.51.100.1/24 dev near
                        link set near up
                        route add 198.51.100.7 dev near mtu lock 1000"""
        far_side = f"""link delete {far.tap}
                       address add 198.51.100.7/24 dev far
                       link set far up
                       route add default via 198.51.100.1"""
        namespace.run(["ip", "-batch", "-"], input=near_side)
        far.run(["ip", "-batch", "-"], input=far_side)
        namespace.run(["tee", "/proc/sys/net/ipv4/ip_forward"], input="1")
        with (
            start(STATIC_NETWORK + f'gateway = "{namespace.address}"\n'),
            connect("backend", inside=far) as backend,
            connect("device-1") as device,
        ):
            exchange(backend, mqtt.subscribe(TOPIC, qos=1), mqtt.suback(1))
            device.sendall(mqtt.publish(TOPIC, payload, packet_id=1))
            expect(backend, mqtt.publish(TOPIC, payload, packet_id=1))
    assert counter(namespace, "FragFails") > 0
    assert counter(namespace, "FragOKs") == 0


def test_a_nak_from_dnsmasq_moves_the_broker(start, namespace, connect):
    server = dnsmasq(namespace, "192.0.2.50", "--dhcp-option=3")
    with start("") as broker:
        broker.wait_for(r"192.0.2.50/24 \(DHCP\), no gateway")
        # A renewal that fell between the two servers would be repeated only after a minute.
        broker.process.send_signal(signal.SIGSTOP)
        server.kill()
        server.wait()
        dnsmasq(namespace, "192.0.2.60")
        broker.process.send_signal(signal.SIGCONT)
        broker.wait_for("the lease of 192.0.2.50 was withdrawn")
        broker.wait_for("net: address 192.0.2.60/24")
        connect("device-1", broker.address).close()


def test_auto_falls_back_to_the_fixed_address(start, namespace):
    with start(STATIC_NETWORK.replace("static", "auto") + "dhcp_timeout_s = 1\n") as broker:
        broker.wait_for(r"no DHCP lease after 1 s.*\n.*192.0.2.2/24 \(static\)")
        ping(namespace, ADDRESS)


def test_dhcp_reports_a_silence_and_serves_once_a_server_appears(start, namespace):
    with start("[network]\ndhcp_timeout_s = 1\n", wait=False) as broker:
        broker.wait_for("no DHCP lease after 1 s; still asking")
        assert "READY" not in broker.log
        dnsmasq(namespace, "192.0.2.50")
        broker.wait_for("^URMQTT READY$")
        ping(namespace, "192.0.2.50")


# Linux's TCP would be told of a packet dropped on its way out, so those are misaddressed instead.
LOSS = """
table ip loss {
    chain incoming {
        type filter hook input priority 0
        numgen random mod 100 < 2 drop
    }
    chain outgoing {
        type filter hook postrouting priority 0
        numgen random mod 100 < 2 ip daddr set 192.0.2.99
    }
}
"""


def test_a_large_message_passes_through_packet_loss(start, namespace, connect):
    payload = random.Random(1).randbytes(1_500_000)
    namespace.run(["ip", "link", "set", namespace.tap, "gso_max_segs", "1"])
    namespace.run(f"ip neighbour add 192.0.2.99 lladdr 2:0:0:0:0:99 dev {namespace.tap}".split())
    with start(STATIC_NETWORK), connect("backend") as backend, connect("device-1") as device:
        exchange(backend, mqtt.subscribe(TOPIC, qos=1), mqtt.suback(1))
        namespace.run(["nft", "-f", "-"], input=LOSS)
        device.sendall(mqtt.publish(TOPIC, payload, packet_id=1))
        expect(backend, mqtt.publish(TOPIC, payload, packet_id=1))
        expect(device, mqtt.puback(1))
    assert counter(namespace, "RetransSegs") > 0
    assert counter(namespace, "TCPOFOQueue") > 0
    assert counter(namespace, "TCPSackRecovery") > 0
    assert counter(namespace, "TCPSACKDiscard") == 0


# An empty segment to a peer that has sent nothing new can only be a probe.
PROBES = """
table ip probes {
    chain incoming {
        type filter hook input priority 0
        tcp dport %d ip length 40 counter
    }
}
"""


def test_a_reader_with_a_closed_window_is_probed_and_loses_nothing(start, namespace, connect):
    payload = random.Random(2).randbytes(300_000)
    with (
        start(STATIC_NETWORK),
        connect("backend", receive_buffer=4096) as backend,
        connect("device-1") as device,
    ):
        exchange(backend, mqtt.subscribe(TOPIC, qos=1), mqtt.suback(1))
        port = backend.getsockname()[1]
        namespace.run(["nft", "-f", "-"], input=PROBES % port)
        exchange(device, mqtt.publish(TOPIC, payload, packet_id=1), mqtt.puback(1))
        for _ in range(600):
            if "packets 0 " not in namespace.run(["nft", "list", "ruleset"]).stdout:
                break
            time.sleep(0.1)
        else:
            pytest.fail("the closed window was never probed")
        expect(backend, mqtt.publish(TOPIC, payload, packet_id=1))
    assert counter(namespace, "TCPToZeroWindowAdv") > 0


def test_both_ends_of_a_close_are_clean(start, namespace, connect):
    with start(STATIC_NETWORK), connect("device-1") as device:
        device.sendall(mqtt.DISCONNECT)
        assert device.recv(1) == b""
        silent = namespace.connect(ADDRESS, PORT)
        silent.shutdown(socket.SHUT_WR)
        assert silent.recv(1) == b""
        assert counter(namespace, "EstabResets") == 0

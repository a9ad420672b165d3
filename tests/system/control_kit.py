"""A broker with the control channel on; and that channel, spoken as docs/control.md gives it."""

import contextlib
import hashlib
import json
import os
import re
import ssl
import struct
import subprocess

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests import mqtt
from tests.paths import BIN
from tests.system.broker_kit import Broker
from tests.system.guest import DEADLINE_S
from tests.system.hosted import ADDRESS
from tests.system.images import tool

TOPIC, ANSWER = "$urmqtt/control", "$urmqtt/answer"
NONCE, REVOKE, UNREVOKE, ALLOW, DISALLOW, ACCOUNT_SET, ACCOUNT_REMOVE, DROP, LIST = range(9)
DESCRIBE, UPLOAD, APPLY, UPLOAD_IMAGE, TRY_CONFIGURATION, TRY_IMAGE = range(9, 15)
DONE, REFUSED = range(2)
CONTROL = 'control.public_key = "control.pub"\ncontrol.service_ids = ["operator*"]\n'


def write_key(path):
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    path.write_bytes(key.private_bytes(pem, *plain))
    path.with_suffix(".pub").write_bytes(public)
    return key


def signed(key, nonce, command, payload):
    covered = b"urMQTT control 1\0" + nonce + bytes([command]) + hashlib.sha256(payload).digest()
    return bytes([1, command]) + nonce + key.sign(covered) + payload


def ask(client, message):
    """The status and the body."""
    client.send(mqtt.publish(TOPIC, message))
    answer = mqtt.parse_publish(client.next_packet(), mqtt.V3_1_1)
    assert (answer.topic, answer.payload[0]) == (ANSWER, 1)
    return answer.payload[1], answer.payload[2:]


def take_nonce(client):
    status, nonce = ask(client, bytes([1, NONCE]))
    assert (status, len(nonce)) == (DONE, 32)
    return nonce


def command(client, key, number, payload=b""):
    return ask(client, signed(key, take_nonce(client), number, payload))


def piece(content, offset=0, size=1 << 20):
    return struct.pack(">II", len(content), offset) + content[offset : offset + size]


def order(client, key, uploaded):
    """For what is in force now."""
    return hashlib.sha256(uploaded).digest() + command(client, key, DESCRIBE)[1][17:49]


def context_of(holder, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = version
    context.load_cert_chain(holder.cert_path, holder.key_path)
    return context


def make_disk(path):
    """Whatever is there comes first."""
    path.touch()
    os.truncate(path, 256 << 20)
    return path


def is_cut(client):
    with contextlib.suppress(ConnectionError):
        while client.stream.recv(4096):
            pass
    return True


class Controlled(Broker):
    def __init__(self, folder, settings="", **options):
        super().__init__(folder, CONTROL + settings, **options)
        self.key = write_key(folder / "control.key")
        self.operator = self.credential("operator")

    def configure(self, name, *edits, more="", options=()):
        """Packs config.toml with pairs of old and new text, and with more lines."""
        text = (self.folder / "config.toml").read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        source, out = self.folder / "next.toml", self.folder / name
        source.write_text(more + text)
        self.fingerprint = re.search(
            "fingerprint (.*)", tool("pack", source, "--out", out, *options, checked=False)
        )[1]
        return out

    def renew(self, **options):
        """Writes a new server certificate, and gives the edits that put it to use."""
        self.server = self.ca.server(san=["127.0.0.1", ADDRESS], **options).write(
            self.folder, "new"
        )
        return ('"server.pem"', '"new.pem"'), ('"server.key"', '"new.key"')

    def served_certificate(self):
        client = self.dial(self.operator)
        with contextlib.closing(client):
            return client.tls.getpeercert(binary_form=True)

    def command_line(self, *words, holder=None, sign="control.key", trust=None):
        holder = holder or self.operator
        return [
            *(BIN / "urmqtt-config.checked", *words),
            *("--host", self.where[0], "--port", str(self.where[1])),
            *(["--cafile", self.ca.cert_path] if trust is None else trust),
            *("--cert", holder.cert_path, "--key", holder.key_path, "--sign", self.folder / sign),
        ]

    def run(self, *words, status=0, input="", **options):
        pipe = subprocess.PIPE
        command = self.command_line(*words, **options)
        with self.popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
            stdout, stderr = process.communicate(input, DEADLINE_S)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def control(self, *words, **options):
        return json.loads(self.run("control", *words, "--json", **options).stdout)

    def refusal(self, *words, **options):
        return self.run(*words, status=1, **options).stderr

    def enter(self, credential, **options):
        client = self.dial(credential)
        client.log_in(credential.name, **options)
        return client

    def admits(self, credential, login=None):
        try:
            client = self.dial(credential)
            client.send(mqtt.connect("", login=login))
            connack = client.read(4)
        except OSError:
            return False
        client.close()
        return connack == mqtt.connack()

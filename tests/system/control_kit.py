"""A broker with the control channel on; and that channel, spoken as docs/control.md gives it."""

import contextlib
import hashlib
import json
import subprocess

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests import mqtt
from tests.paths import BIN
from tests.system.broker_kit import Broker
from tests.system.guest import DEADLINE_S

TOPIC, ANSWER = "$urmqtt/control", "$urmqtt/answer"
NONCE, REVOKE, UNREVOKE, ALLOW, DISALLOW, ACCOUNT_SET, ACCOUNT_REMOVE, DROP, LIST = range(9)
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

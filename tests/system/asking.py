"""Runs the commands that ask a running broker, as an operator would."""

import json
import subprocess

from tests.system.namespace import DEADLINE_S
from tests.system.workbench import ENVIRONMENT, TOOL


def ask(broker, *arguments, who=None, trust=None, status=0, **options):
    """`broker` is a broker_kit.Broker that runs. Line endings come through as they are."""
    who = who or broker.credential("operator")
    host, port = broker.where
    command = [TOOL, *arguments, "--host", host, "--port", str(port)]
    command += ["--cert", who.cert_path, "--key", who.key_path]
    command += ["--cafile", broker.ca.cert_path] if trust is None else trust
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": ENVIRONMENT}
    process = broker.popen(command, **defaults | options)
    stdout, stderr = process.communicate(timeout=DEADLINE_S)
    assert process.returncode == status, stderr.decode()
    return subprocess.CompletedProcess(command, status, (stdout or b"").decode(), stderr.decode())


def clients(broker, *arguments, **options):
    return json.loads(ask(broker, "clients", "--json", *arguments, **options).stdout)


def records(broker, *arguments, **options):
    lines = ask(broker, "telemetry", *arguments, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]

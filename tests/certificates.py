"""Certificates, by default for 127.0.0.1."""

import re
import subprocess

from tests.harness import ROOT


def manual_scripts(topic="access"):
    """The shell scripts of a page, in order."""
    page = (ROOT / f"docs/{topic}.md").read_text(encoding="utf-8")
    return re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)


def follow_the_manual(folder, names="IP:127.0.0.1"):
    """Makes `ca.pem`, the `cert.pem` that it signed, its `key.pem`, `token` and `read-token`."""
    folder.mkdir(exist_ok=True)
    script = manual_scripts()[0].replace("IP:127.0.0.1", names)
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)


def self_signed(folder):
    """Makes `cert.pem` and its `key.pem`."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cuboid "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

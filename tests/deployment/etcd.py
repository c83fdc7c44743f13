"""A real etcd of one member, started by a test."""

import base64
import json
import socket
import subprocess

from tests.harness import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Etcd:
    """Listens at `host` alone. `tls` is a certificate, its key, and the authority of clients."""

    def __init__(self, folder, host="127.0.0.1", wrapper=(), tls=None, flags=(), port=None):
        self.endpoint = f"{host}:{port or free_port()}"
        self.url = f"{'https' if tls else 'http'}://{self.endpoint}"
        peer = f"http://127.0.0.1:{free_port()}"
        self._log = folder.with_suffix(".log")
        self._command = [
            *wrapper,
            *("etcd", "--data-dir", folder),
            *("--listen-client-urls", self.url, "--advertise-client-urls", self.url),
            *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer),
            *("--initial-cluster", f"default={peer}"),
            *flags,
        ]
        self._control = [*wrapper, "etcdctl", "--endpoints", self.url]
        if tls:
            certificate, key, authority = tls
            self._command += ["--cert-file", certificate, "--key-file", key]
            self._command += ["--client-cert-auth", "--trusted-ca-file", authority]
            self._control += ["--cert", certificate, "--key", key, "--cacert", authority]
        self.popen = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, *flags):
        with self._log.open("a") as log:
            self.popen = subprocess.Popen([*self._command, *flags], stdout=log, stderr=log)
        health = [*self._control, "get", "any"]
        eventually(lambda: subprocess.run(health, capture_output=True).returncode == 0)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def control(self, *arguments, stdin=None):
        """What etcdctl answers."""
        command = [*self._control, "--write-out", "json", *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, check=True)
        return json.loads(done.stdout)

    def fill(self):
        """Overwrites one key until its old values have used up the quota."""
        put = [*self._control, "put", "/ballast", "x" * 100_000]
        eventually(lambda: b"space exceeded" in subprocess.run(put, capture_output=True).stderr)
        # etcd refuses a large request earlier than a small one.
        put[-1] = "x" * 1000
        eventually(lambda: b"space exceeded" in subprocess.run(put, capture_output=True).stderr)

    def items(self, prefix):
        found = self.control("get", "--prefix", prefix).get("kvs", [])
        return {
            base64.b64decode(item["key"]).decode(): base64.b64decode(item.get("value", ""))
            for item in found
        }

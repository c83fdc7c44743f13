"""A real Kubernetes control plane without nodes, in a network namespace of its own."""

import base64
import contextlib
import json
import os
import secrets
import subprocess
import time

from tests.certificates import self_signed
from tests.deployment.etcd import Etcd
from tests.harness import ROOT, TIMEOUT_SECONDS, eventually
from tools.namespaces import Network

CHART = ROOT / "deploy/helm/cuboid"


class ControlPlane:
    """The API server, and the controllers that make pods and claims and count disruptions."""

    def __init__(self, folder):
        self._folder = folder
        self._cleanup = contextlib.ExitStack()
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "KUBECONFIG": folder / "config",
        }

    def __enter__(self):
        with self._cleanup:
            self._wrapper = self._cleanup.enter_context(Network(0)).wrapper(0)
            etcd = self._cleanup.enter_context(Etcd(self._folder / "etcd", wrapper=self._wrapper))
            self._write_credentials()
            server = self._start(
                "kube-apiserver",
                f"--etcd-servers={etcd.url}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--tls-cert-file=cert.pem",
                "--tls-private-key-file=key.pem",
                "--token-auth-file=tokens.csv",
                "--service-account-issuer=test",
                "--service-account-key-file=cert.pem",
                "--service-account-signing-key-file=key.pem",
                "--service-cluster-ip-range=10.96.0.0/16",
            )
            eventually(lambda: self._is_ready(server), 180)
            self._start(
                "kube-controller-manager",
                "--kubeconfig=config",
                "--secure-port=0",
                "--leader-elect=false",
                "--controllers=statefulset,serviceaccount,disruption",
            )
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _write_credentials(self):
        self_signed(self._folder)
        token = secrets.token_hex(16)
        (self._folder / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
        cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": "cert.pem"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self._folder / "config").touch(0o600)
        (self._folder / "config").write_text(json.dumps(config))

    def _start(self, *command):
        with (self._folder / f"{command[0]}.log").open("w") as log:
            popen = subprocess.Popen(
                [*self._wrapper, *command],
                cwd=self._folder,
                env=self._variables,
                stdout=log,
                stderr=log,
            )
        self._cleanup.callback(popen.wait)
        self._cleanup.callback(popen.kill)
        return popen

    def _is_ready(self, server):
        time.sleep(1)  # or kubectl would take the processor from it
        assert server.poll() is None, (self._folder / "kube-apiserver.log").read_text()
        return self.run("kubectl", "get", "--raw=/readyz").returncode == 0

    def run(self, *command, stdin=None):
        """kubectl or helm, whatever its status. `stdin` is text, or is passed as JSON."""
        return subprocess.run(
            [*self._wrapper, *command],
            env=self._variables,
            input=stdin if isinstance(stdin, str) else json.dumps(stdin),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )


class Namespace:
    """One that admits only pods of the `restricted` security standard."""

    def __init__(self, plane):
        self._plane = plane
        self.name = f"test-{secrets.token_hex(3)}"
        self.kubectl("create", "namespace", self.name)
        self.kubectl("label", "ns", self.name, "pod-security.kubernetes.io/enforce=restricted")

    def run(self, program, *arguments, stdin=None):
        return self._plane.run(program, f"--namespace={self.name}", *arguments, stdin=stdin)

    def kubectl(self, *arguments, stdin=None):
        done = self.run("kubectl", *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, *what):
        return json.loads(self.kubectl("get", "--output=json", *what))

    def all(self, kind):
        return {item["metadata"]["name"]: item for item in self.get(kind)["items"]}

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def create_secret(self, name, data):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
        self.kubectl("create", "--filename=-", stdin=secret | {"stringData": data})

    def install(self, **values):
        """Installs or upgrades the release `cuboid`, and gives its pods by name."""
        values = {"image": {"repository": "cuboid"}} | values
        # Helm alone would overlook a field that Kubernetes does not know.
        rendered = self.run("helm", "template", "cuboid", CHART, "--values=-", stdin=values)
        assert rendered.returncode == 0, rendered.stderr
        strictly = "--dry-run=server", "--validate=strict", "--filename=-"
        checked = self._plane.run("kubectl", "create", *strictly, stdin=rendered.stdout)
        assert checked.returncode == 0, checked.stderr
        done = self.run("helm", "upgrade", "--install", "cuboid", CHART, "--values=-", stdin=values)
        assert done.returncode == 0, done.stderr
        assert "Warning" not in done.stderr, done.stderr
        count = sum(each["spec"]["replicas"] for each in self.all("statefulsets").values())
        eventually(lambda: len(self.all("pods")) == count, 60)
        return self.all("pods")

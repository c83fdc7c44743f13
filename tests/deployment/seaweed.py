"""SeaweedFS, as an S3 service for tests."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.fs

BUCKET = "data"
START_SECONDS = 90
SERVICES = "master", "volume", "filer", "s3"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def connect(environment):
    return pyarrow.fs.S3FileSystem(
        endpoint_override=environment["AWS_ENDPOINT_URL"],
        access_key=environment["AWS_ACCESS_KEY_ID"],
        secret_key=environment["AWS_SECRET_ACCESS_KEY"],
        region=environment["AWS_REGION"],
        allow_bucket_creation=True,
    )


class Seaweed:
    """A context manager. It serves the empty bucket `data` on `host` alone, to holders of its keys.

    `environment` has the variables that lead a client there, and keep it from asking a cloud.
    `read_only_environment` has keys that cannot write. `wrapper` is a command that ends by
    executing the program, such as one that enters a network namespace.
    """

    def __init__(self, folder, host="127.0.0.1", wrapper=()):
        self.folder, self.host, self.wrapper = Path(folder).resolve(), host, wrapper
        flags = [f"-{service}.port{kind}" for service in SERVICES for kind in ("", ".grpc")]
        self._ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        self.port = self._ports["-s3.port"]
        self.environment = self._new_identity()
        self.read_only_environment = self._new_identity()
        # Apart, since SeaweedFS creates any bucket that an administrator writes to.
        self._administrator = self._new_identity()

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._write_identities()
        with (self.folder / "log").open("w") as log:
            self.popen = subprocess.Popen(
                [*self.wrapper, "weed", "server", *self._flags()],
                cwd=self.folder,
                env={"PATH": os.environ["PATH"], "HOME": self.folder, "TMPDIR": self.folder},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        with contextlib.ExitStack() as unless_ready:
            unless_ready.push(self)
            self._await_bucket()
            unless_ready.pop_all()
        return self

    def __exit__(self, *_):
        self.popen.kill()
        self.popen.wait()
        # No flag moves these.
        for service in SERVICES:
            port = self._ports[f"-{service}.port.grpc"]
            Path(f"/tmp/seaweedfs-{service}-grpc-{port}.sock").unlink(missing_ok=True)

    def _new_identity(self):
        return {
            "AWS_ENDPOINT_URL": f"http://{self.host}:{self.port}",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _write_identities(self):
        def identity(name, variables, *actions):
            keys = {
                "accessKey": variables["AWS_ACCESS_KEY_ID"],
                "secretKey": variables["AWS_SECRET_ACCESS_KEY"],
            }
            return {"name": name, "credentials": [keys], "actions": actions}

        identities = [
            identity("administrator", self._administrator, "Admin"),
            identity("writer", self.environment, "Read", "List", "Write"),
            identity("reader", self.read_only_environment, "Read", "List"),
        ]
        (self.folder / "identities.json").write_text(json.dumps({"identities": identities}))

    def _flags(self):
        return [
            f"-dir={self.folder}",
            f"-ip={self.host}",
            f"-ip.bind={self.host}",
            *(f"{flag}={port}" for flag, port in self._ports.items()),
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=64",
            "-volume.minFreeSpace=100MiB",
            "-filer.localSocket=filer.socket",
            "-s3",
            "-s3.config=identities.json",
            "-s3.localSocket=s3.socket",
            "-s3.port.iceberg=0",
        ]

    def _await_bucket(self):
        """Runs this file where the service can be reached."""
        done = subprocess.run(
            [*self.wrapper, sys.executable, "-P", __file__],
            env=os.environ | self._administrator,
            capture_output=True,
            text=True,
            timeout=2 * START_SECONDS,
        )
        assert done.returncode == 0, done.stderr + (self.folder / "log").read_text()[-4000:]


def create_bucket():
    """Returns once it takes objects promptly."""
    files = connect(os.environ)
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            files.create_dir(BUCKET)
            # After the first write, the next waits until SeaweedFS has run for 15 seconds.
            for _ in range(2):
                with files.open_output_stream(f"{BUCKET}/probe") as probe:
                    probe.write(b"ready")
            files.delete_file(f"{BUCKET}/probe")
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


if __name__ == "__main__":
    create_bucket()

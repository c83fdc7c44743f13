"""A stand-in for a container engine, which runs the built program as the image would.

A container has its own network, process numbers and root, the image's user and variables, and can
write only to its mounts. It has this machine's /usr, and no limit on memory or processors.
"""

import os
import subprocess
import time
from pathlib import Path

from tests.harness import BINARY, TIMEOUT_SECONDS, Outcome, eventually

USER = 10001
IMAGE_VARIABLES = {"PATH": f"{BINARY.parent}:/usr/bin:/bin", "CUBOID_DATA": "/data"}


class Container:
    def __init__(self, process, variables):
        self.process = process
        self._variables = variables
        eventually(lambda: self._has_started() or process.popen.poll() is not None)
        assert process.popen.poll() is None, process.wait().stderr
        (self.pid,) = process.children()

    def _has_started(self):
        programs = [Path(f"/proc/{pid}/exe") for pid in self.process.children()]
        return any(program.exists() and program.samefile(BINARY) for program in programs)

    def execute(self, *command):
        enter = ["nsenter", f"--target={self.pid}", "--all", "--root", "--wd"]
        done = subprocess.run(
            [*enter, f"--setuid={USER}", f"--setgid={USER}", *command],
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def query(self, sql, *flags):
        outcome = self.execute("cuboid", "--format", "json", "-c", sql, *flags)
        assert outcome.status == 0, outcome.stderr
        return outcome.results

    def await_success(self, *command):
        def succeeds():
            time.sleep(0.2)
            assert self.process.popen.poll() is None, self.process.wait().stderr
            return self.execute(*command).status == 0

        eventually(succeeds, 60)

    def signal(self, number):
        os.kill(self.pid, number)


class Engine:
    def __init__(self, cuboid, network):
        self._cuboid = cuboid
        self.network = network
        self._folder = cuboid.cwd
        self._addresses = {"localhost": "127.0.0.1"}
        self._etc = self._folder / "etc"
        self._etc.mkdir()
        (self._etc / "nsswitch.conf").write_text("hosts: files\n")
        (self._etc / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        (self._etc / "hosts").touch()

    def publish(self, name, host):
        """Has the name lead to that host, in all containers."""
        self._addresses[name] = self.network.address(host)
        lines = [f"{address} {name}\n" for name, address in self._addresses.items()]
        with (self._etc / "hosts").open("r+") as hosts:  # never empty, even for a moment
            hosts.writelines(lines)
            hosts.truncate()

    def volume(self, name):
        folder = self._folder / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        os.chown(folder, USER, USER)
        return folder

    def run(self, name, host, arguments, variables, mounts):
        """`mounts` gives a folder for each path in the container."""
        root = self._folder / "roots" / name
        shared = ["/usr", "/dev", "/sys", BINARY.parent.parent, os.environ["CUBOID_ENV"]]
        shared += [path for path in ("/bin", "/lib", "/lib64") if Path(path).exists()]
        files = {f"/etc/{file.name}": file for file in self._etc.iterdir()}
        table = f"proc {root}/proc proc defaults\n"
        (root / "proc").mkdir(parents=True, exist_ok=True)
        for path, source in (mounts | files | {str(path): path for path in shared}).items():
            table += f"{source} {root}{path} none rbind,X-mount.mkdir\n"
        (root / "etc").mkdir(exist_ok=True)
        for path in files:
            Path(f"{root}{path}").touch()
        fstab = root.with_suffix(".fstab")
        fstab.write_text(table)

        variables = IMAGE_VARIABLES | variables
        wrapper = [
            *self.network.wrapper(host),
            *("unshare", "--mount", "--uts", "--pid", "--fork", "sh", "-ec"),
            f'mount --all --fstab {fstab}; hostname {name}; exec "$@"',
            *("sh", "unshare", f"--root={root}", f"--setuid={USER}", f"--setgid={USER}"),
            *("env", "-i", *(f"{key}={value}" for key, value in variables.items())),
        ]
        return Container(self._cuboid.start(*arguments, wrapper=wrapper), variables)

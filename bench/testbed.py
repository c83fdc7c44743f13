"""Workers in network namespaces of their own, with limited links and processors. It needs root."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from bench.session import BINARY, Session

QUOTA_PERIOD_MICROSECONDS = 10_000


def available() -> bool:
    if os.geteuid() != 0:
        print("  skipped: network namespaces and cgroups need root")
    return os.geteuid() == 0


def _run(command: str) -> None:
    subprocess.run(command.split(), check=True)


class Testbed:
    """The coordinator's namespace holds the switch. Nothing is reachable from outside."""

    def __init__(self, folder: Path, workers: int, *server_flags: str, share: float = 1) -> None:
        """Each worker starts with a quota of this `share` of a core."""
        self._share = share
        self._folder = folder
        self._prefix = f"cuboid-bench-{os.getpid()}"
        self._hub = f"{self._prefix}-hub"
        self._names = [f"{self._prefix}-{n}" for n in range(workers)]
        self._server_flags = server_flags
        self._cleanup = ExitStack()
        self._pids: list[int] = []

    def __enter__(self) -> Self:
        with self._cleanup:
            self._wire()
            self._start(self._hub, "server", "10.0.0.1:7470", "--workers=0", *self._server_flags)
            for n, name in enumerate(self._names):
                flags = "--join=10.0.0.1:7470", "--threads=1", "--memory=4GB"
                self.limit_processor(n, self._share)
                self._pids.append(self._start(name, "worker", f"10.0.0.{n + 2}:0", *flags))
            wrapper = "ip", "netns", "exec", self._hub
            session = Session(self._folder, "--connect=10.0.0.1:7470", wrapper=wrapper)
            self.session = self._cleanup.enter_context(session)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def limit_links(self, megabits: float) -> None:
        """Of every worker, each way."""
        bucket = f"root tbf rate {megabits:.0f}mbit burst 128kb latency 10ms"
        for n, name in enumerate(self._names):
            _run(f"tc -n {name} qdisc replace dev eth0 {bucket}")
            _run(f"tc -n {self._hub} qdisc replace dev port{n} {bucket}")

    def limit_processor(self, worker: int, share: float) -> None:
        """To this share of one core."""
        quota, period = round(share * QUOTA_PERIOD_MICROSECONDS), QUOTA_PERIOD_MICROSECONDS
        group = _cgroup_root() / self._names[worker]
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{quota} {period}")
        else:
            (group / "cpu.cfs_period_us").write_text(str(period))
            (group / "cpu.cfs_quota_us").write_text(str(quota))

    def wire_bytes(self) -> int:
        """What the workers have sent, as the kernel counts it, headers included."""
        tables = (Path(f"/proc/{pid}/net/dev").read_text() for pid in self._pids)
        return sum(int(table.partition("eth0:")[2].split()[8]) for table in tables)

    def _wire(self) -> None:
        for name in self._hub, *self._names:
            _run(f"ip netns add {name}")
            self._cleanup.callback(_run, f"ip netns delete {name}")
            _run(f"ip -n {name} link set lo up")
            (_cgroup_root() / name).mkdir()
            self._cleanup.callback((_cgroup_root() / name).rmdir)
        _run(f"ip -n {self._hub} link add switch up type bridge")
        _run(f"ip -n {self._hub} address add 10.0.0.1/24 dev switch")
        for n, name in enumerate(self._names):
            _run(f"ip -n {self._hub} link add port{n} type veth peer name eth0 netns {name}")
            _run(f"ip -n {self._hub} link set port{n} master switch up")
            _run(f"ip -n {name} address add 10.0.0.{n + 2}/24 dev eth0")
            _run(f"ip -n {name} link set eth0 up")

    def _start(self, namespace: str, role: str, address: str, *flags: str) -> int:
        log = self._folder / f"{namespace}.log"
        data = f"--data={self._folder / namespace}"
        # Unlike `ip netns exec`, this leaves the cgroups in sight.
        command = ["nsenter", f"--net=/run/netns/{namespace}", str(BINARY), role, data, *flags]
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, "--insecure", "--listen", address],
                stderr=file,
                preexec_fn=lambda: (_cgroup_root() / namespace / "cgroup.procs").write_text("0"),
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.terminate)
        while "listening on" not in log.read_text():
            if process.poll() is not None:
                sys.exit(f"error: the {role} did not start: {log.read_text()}")
            time.sleep(0.02)
        return process.pid


def _cgroup_root() -> Path:
    """Of the processor's controller, in version 1 or 2."""
    root = Path("/sys/fs/cgroup")
    return root / "cpu" if (root / "cpu").is_dir() else root

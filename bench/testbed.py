"""Workers in network namespaces of their own, with limited links and processors. It needs root."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from bench.session import BINARY, Session
from tools.namespaces import Network

PORT = 7470
QUOTA_PERIOD_MICROSECONDS = 10_000


def available() -> bool:
    if os.geteuid() != 0:
        print("  skipped: network namespaces and cgroups need root")
    return os.geteuid() == 0


class Testbed:
    """The coordinator's namespace holds the switch. Nothing is reachable from outside."""

    def __init__(self, folder: Path, workers: int, *server_flags: str, share: float = 1) -> None:
        """Each worker starts with a quota of this `share` of a core."""
        self._share = share
        self._folder = folder
        self._network = Network(workers)
        self._workers = range(1, workers + 1)  # their hosts
        self._server_flags = server_flags
        self._cleanup = ExitStack()
        self._pids: list[int] = []

    def __enter__(self) -> Self:
        with self._cleanup:
            self._cleanup.enter_context(self._network)
            for name in self._network.names:
                (_cgroup_root() / name).mkdir()
                self._cleanup.callback((_cgroup_root() / name).rmdir)
            self._start(0, "server", "--workers=0", *self._server_flags)
            server = f"{Network.address(0)}:{PORT}"
            for n, host in enumerate(self._workers):
                flags = f"--join={server}", "--threads=1", "--memory=4GB"
                self.limit_processor(n, self._share)
                self._pids.append(self._start(host, "worker", *flags))
            session = Session(self._folder, f"--connect={server}", wrapper=self._network.wrapper(0))
            self.session = self._cleanup.enter_context(session)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def limit_links(self, megabits: float) -> None:
        """Of every worker, each way."""
        for host in self._workers:
            self._network.limit(host, megabits)

    def limit_processor(self, worker: int, share: float) -> None:
        """To this share of one core."""
        quota, period = round(share * QUOTA_PERIOD_MICROSECONDS), QUOTA_PERIOD_MICROSECONDS
        group = _cgroup_root() / self._network.names[self._workers[worker]]
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{quota} {period}")
        else:
            (group / "cpu.cfs_period_us").write_text(str(period))
            (group / "cpu.cfs_quota_us").write_text(str(quota))

    def wire_bytes(self) -> int:
        """What the workers have sent, as the kernel counts it, headers included."""
        tables = (Path(f"/proc/{pid}/net/dev").read_text() for pid in self._pids)
        return sum(int(table.partition("eth0:")[2].split()[8]) for table in tables)

    def _start(self, host: int, role: str, *flags: str) -> int:
        namespace = self._network.names[host]
        log = self._folder / f"{namespace}.log"
        data = f"--data={self._folder / namespace}"
        command = [*self._network.wrapper(host), str(BINARY), role, data, *flags]
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, "--insecure", f"--listen={Network.address(host)}:{PORT}"],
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

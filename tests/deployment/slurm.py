"""A real Slurm from the system's packages. Each node is a network namespace."""

import contextlib
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.harness import TIMEOUT_SECONDS, eventually
from tools.namespaces import Network

PATH = f"{os.environ['PATH']}:/usr/sbin"
NODES = {"node1": 1, "node2": 2}
CPUS = 4
GPUS = 2

SETTINGS = """
ClusterName=test
SlurmctldHost=head({head})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/head.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
GresTypes=gpu
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
{nodes}
PartitionName=all Nodes=ALL Default=YES
PartitionName=cards Nodes=ALL DefMemPerGPU=1500
"""


def is_installed():
    return all(
        shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")
    )


class Slurm:
    """The controller is on host 0. The nodes claim more processors than the machine may have, and
    GPUs that are links to /dev/null."""

    def __init__(self):
        self._cleanup = contextlib.ExitStack()

    def __enter__(self):
        with self._cleanup:
            # Sockets go here, and their paths must be short.
            self._folder = Path(
                self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
            )
            self._variables = {"PATH": PATH, "SLURM_CONF": self._folder / "slurm.conf"}
            self.network = self._cleanup.enter_context(Network(len(NODES)))
            self._configure()
            files = "socket", "key-file", "pid-file", "seed-file"
            flags = [f"--{name}={self._folder}/munge.{name}" for name in files]
            self._start("head", 0, "munged", "--foreground", "--force", *flags)
            eventually((self._folder / "munge.socket").exists)
            self._start("head", 0, "slurmctld", "-D")
            for name, host in NODES.items():
                self._start(name, host, "slurmd", "-D", "-N", name)
            states = "sinfo", "--partition=all", "-hNo%t"
            eventually(lambda: self.run(*states).split() == ["idle"] * len(NODES), 60)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _configure(self):
        nodes = [
            f"NodeName={name} NodeAddr={self.network.address(host)} CPUs={CPUS} RealMemory=8000"
            f" Gres=gpu:{GPUS}"
            for name, host in NODES.items()
        ]
        (self._folder / "slurm.conf").write_text(
            SETTINGS.format(
                head=self.network.address(0), folder=self._folder, nodes="\n".join(nodes)
            )
        )
        for number in range(GPUS):
            (self._folder / f"gpu{number}").symlink_to(os.devnull)
        (self._folder / "gres.conf").write_text(f"Name=gpu File={self._folder}/gpu[0-{GPUS - 1}]\n")
        # Under version 2, slurmd would ask the machine's systemd for a scope.
        (self._folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self._folder / "munge.key-file").touch(0o600)
        (self._folder / "munge.key-file").write_bytes(secrets.token_bytes(128))

    def _start(self, hostname, host, *command):
        named = "unshare", "--uts", "sh", "-ec", f'hostname {hostname}; exec "$@"', "sh"
        popen = subprocess.Popen(
            [*self.network.wrapper(host), *named, *command],
            cwd=self._folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
        )
        self._cleanup.callback(popen.wait)
        self._cleanup.callback(popen.kill)

    def run(self, *command, cwd=None, variables=None):
        return subprocess.check_output(
            [*self.network.wrapper(0), *command],
            cwd=cwd,
            env=self._variables | (variables or {}),
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def job(self, number):
        return dict(re.findall(r"(\w+)=(\S*)", self.run("scontrol", "show", "job", number)))

    def await_idle(self):
        eventually(lambda: not self.run("squeue", "--noheader"), TIMEOUT_SECONDS)

    def processes(self):
        """The command lines of all that runs on the nodes, by process id."""
        found = {}
        for host in NODES.values():
            for pid in self.run("ip", "netns", "pids", self.network.names[host]).split():
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    found[int(pid)] = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        return found

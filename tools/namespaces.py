"""Hosts on one machine, as network namespaces. It needs root."""

import itertools
import os
import subprocess
from contextlib import ExitStack
from typing import Self

_networks = itertools.count()


def _run(command: str) -> None:
    subprocess.run(command.split(), check=True)


class Network:
    """Hosts 1 to `hosts`, joined by a switch in host 0. No route leads in or out."""

    def __init__(self, hosts: int) -> None:
        prefix = f"cuboid-{os.getpid()}-{next(_networks)}"
        self.names = [f"{prefix}-{host}" for host in range(hosts + 1)]
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with self._cleanup:
            for name in self.names:
                _run(f"ip netns add {name}")
                self._cleanup.callback(_run, f"ip netns delete {name}")
                _run(f"ip -n {name} link set lo up")
            hub = self.names[0]
            _run(f"ip -n {hub} link add switch up type bridge")
            _run(f"ip -n {hub} address add {self.address(0)}/24 dev switch")
            for host, name in enumerate(self.names[1:], 1):
                _run(f"ip -n {hub} link add port{host} type veth peer name eth0 netns {name}")
                _run(f"ip -n {hub} link set port{host} master switch up")
                _run(f"ip -n {name} address add {self.address(host)}/24 dev eth0")
                _run(f"ip -n {name} link set eth0 up")
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @staticmethod
    def address(host: int) -> str:
        return f"10.0.0.{host + 1}"

    def wrapper(self, host: int) -> tuple[str, ...]:
        """Runs the command after it on that host. Unlike `ip netns exec`, it hides no cgroups."""
        return "nsenter", f"--net=/run/netns/{self.names[host]}"

    def limit(self, host: int, megabits: float) -> None:
        """Its link, each way."""
        bucket = f"root tbf rate {megabits:.0f}mbit burst 128kb latency 10ms"
        _run(f"tc -n {self.names[host]} qdisc replace dev eth0 {bucket}")
        _run(f"tc -n {self.names[0]} qdisc replace dev port{host} {bucket}")

    def partition(self, host: int) -> None:
        """Its packets vanish from now on, and nobody is told."""
        _run(f"ip -n {self.names[0]} link set port{host} nomaster")

    def heal(self, host: int) -> None:
        _run(f"ip -n {self.names[0]} link set port{host} master switch")

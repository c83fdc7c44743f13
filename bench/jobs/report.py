"""A job's results, and their form as a Markdown table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bench.jobs.table import JOBS, Job
from bench.jobs.timing import Outcome
from bench.operators.variants import INTERFACES
from bench.table import duration, judged, markdown


@dataclass
class Row:
    name: str  # of the job
    input: str
    peers: dict[str, Outcome]
    ours: dict[str, Outcome]  # by interface

    @classmethod
    def of(cls, name: str, input: str, outcomes: dict[str, Outcome]) -> Self:
        peers = {who: each for who, each in outcomes.items() if who not in INTERFACES}
        ours = {who: each for who, each in outcomes.items() if who in INTERFACES}
        return cls(name, input, peers, ours)

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        outcomes: dict[str, Any] = {
            side: {name: Outcome(**each) for name, each in saved[side].items()}
            for side in ("peers", "ours")
        }
        return cls(**saved | outcomes)

    @property
    def job(self) -> Job:
        return JOBS[self.name]

    @property
    def faults(self) -> list[str]:
        faulty = {name: each.fault for name, each in self.ours.items() if each.fault}
        return [f"{self.name}, {self.input}, {name}: {fault}" for name, fault in faulty.items()]

    def lines(self, interfaces: list[str]) -> list[list[str]]:
        """One for each peer."""
        job = self.job
        title = job.title.format_map(job.parameters)
        target = f"≥ {job.target}×{' either' * (len(self.peers) > 1)}" if job.target else ""
        lines: list[list[str]] = []
        for name, peer in self.peers.items():
            speeds = [self._speed(self.ours[interface], peer) for interface in interfaces]
            quality = f"{job.measure.name} {self._worst_quality()} ({_figure(peer.quality)})"
            cells = f"{name}: {duration(peer.seconds)}", *speeds
            lines.append(
                ["", "", *cells, "", quality]
                if lines
                else [title, self.input, *cells, target, quality]
            )
        return lines

    def _speed(self, ours: Outcome, peer: Outcome) -> str:
        if ours.fault:
            worse = f"{duration(ours.seconds)}, **worse**"
            return "**failed**" if np.isnan(ours.seconds) else worse
        if not self.job.has_rival:
            return duration(ours.seconds)
        slowest = max(each.seconds for each in self.peers.values())
        is_met = slowest / ours.seconds >= (self.job.target or 0)
        return f"{duration(ours.seconds)}, {judged(f'{peer.seconds / ours.seconds:.2f}×', is_met)}"

    def _worst_quality(self) -> str:
        qualities = [each.quality for each in self.ours.values() if not np.isnan(each.seconds)]
        return _figure((min if self.job.measure.more_is_better else max)(qualities, default=np.nan))


def _figure(quality: float) -> str:
    if np.isnan(quality):
        return "none"
    return f"{quality:,.0f}" if quality >= 1e5 else f"{quality:.{1 if quality < 1e-6 else 5}g}"


def table(rows: Iterable[Row], interfaces: Iterable[str] = INTERFACES) -> str:
    interfaces = list(interfaces)
    header = ["job", "input", "peer", *interfaces, "target", "quality (the peer's)"]
    return markdown(header, [line for row in rows for line in row.lines(interfaces)])

"""What a case finds, and its form as a Markdown table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from bench.measure import Timing


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def judged(figure: str, met: bool) -> str:
    return figure if met else f"**{figure}**"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n".replace("|  ", "| ") for line in lines)


@dataclass
class Finding:
    work: str
    peer: str
    cuboid: str
    result: str
    target: str
    met: bool


type Findings = Iterator[Finding]


def findings_table(findings: list[Finding]) -> str:
    works = ["", *(finding.work for finding in findings)]
    rows = [
        [
            each.work * (each.work != above),
            each.peer,
            each.cuboid,
            judged(each.result, each.met),
            each.target,
        ]
        for above, each in zip(works, findings, strict=False)
    ]
    return markdown(["work", "best peer", "Cuboid", "result", "target"], rows)


@dataclass
class Entry:
    """One contender's time for a piece of work."""

    work: str
    name: str
    timing: Timing

    def __str__(self) -> str:
        return f"{self.name}: {duration(self.timing.median)}"

    def beside(self, other: Self) -> Finding:
        """Without a target."""
        figure = f"{self.timing.median / other.timing.median:.2f}× the time"
        return Finding(self.work, str(other), str(self), figure, "", met=True)

    def takes_at_most(self, limit: float, other: Self) -> Finding:
        met = self.timing.median <= limit * other.timing.median
        return replace(self.beside(other), target=f"≤ {limit}×", met=met)

    def is_faster(self, factor: float, *others: Self) -> Finding:
        """Than the fastest of them."""
        best = min(others, key=lambda other: other.timing.median)
        ratio = best.timing.median / self.timing.median
        figure = f"{ratio:.2f}× as fast"
        return Finding(self.work, str(best), str(self), figure, f"≥ {factor}×", ratio >= factor)

    def is_within(self, seconds: float) -> Finding:
        figure, met = duration(self.timing.median), self.timing.median <= seconds
        return Finding(self.work, "", self.name, figure, f"≤ {duration(seconds)}", met)

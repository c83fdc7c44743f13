"""The results against peers, which add up in build/bench/ as a table and a chart."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Self

from bench.measure import CACHE

RESULTS = CACHE / "results.json"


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
class Row:
    work: str
    contender: str
    seconds: list[float]
    peak_bytes: int = 0
    moved_bytes: int = 0
    verdicts: list[str] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def judge(self, figure: str, target: str, met: bool) -> None:
        self.verdicts.append(f"{figure} ({target})" if met else f"**{figure} (misses {target})**")

    def takes_at_most(self, limit: float, other: Self, whose: str = "") -> None:
        ratio = self.median / other.median
        whose = whose or f"{other.short_name}'s"
        self.judge(f"{ratio:.2f}× {whose} time", f"≤ {limit}", ratio <= limit)

    def is_faster(self, factor: float, *others: Self, name: str = "") -> None:
        """Than the fastest of them."""
        best = min(others, key=lambda other: other.median)
        ratio = best.median / self.median
        figure = f"{ratio:.2f}× as fast as {name or best.short_name}"
        self.judge(figure, f"≥ {factor}", ratio >= factor)

    @property
    def short_name(self) -> str:
        return " ".join(
            word for word in self.contender.partition(",")[0].split() if not word[0].isdigit()
        )

    def cells(self) -> list[str]:
        spread = (max(self.seconds) - min(self.seconds)) / self.median
        return [
            self.contender,
            duration(self.median),
            f"{spread:.0%}",
            f"{self.peak_bytes / 1e9:.2f} GB" if self.peak_bytes else "",
            f"{self.moved_bytes / 1e6:.0f} MB" if self.moved_bytes >= 5e5 else "",
            "; ".join(self.verdicts),
        ]


def record(rows: list[Row]) -> None:
    """Prints the rows of one piece of work, and puts them in place of its earlier ones."""
    for row in rows:
        print("  {:<42}{:>9} {:>4}{:>10}{:>9}  {}".format(*row.cells()), flush=True)
    kept = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    kept[rows[0].work] = list(map(asdict, rows))
    RESULTS.write_text(json.dumps(kept, indent=1))
    races = [[Row(**row) for row in race] for race in kept.values()]
    (CACHE / "results.md").write_text(_markdown(races))
    (CACHE / "results.svg").write_text(_chart(races))


def _markdown(races: list[list[Row]]) -> str:
    header = ["work", "contender", "time", "spread", "memory", "moved", "result (target)"]
    lines = [header, ["---"] * len(header)]
    lines += [[row.work if row is race[0] else "", *row.cells()] for race in races for row in race]
    return "".join(f"| {' | '.join(line)} |\n".replace("|  ", "| ") for line in lines)


def _chart(races: list[list[Row]]) -> str:
    """A bar for each time, relative to the slowest of its race. It leaves out Cuboid's solos."""
    line, left, longest = 16, 250, 420
    shapes, y = [], 0
    for race in races:
        if all(row.short_name == "Cuboid" for row in race):
            continue
        y += line + 10
        shapes.append(f'<text x="8" y="{y}" font-weight="bold">{escape(race[0].work)}</text>')
        for row in race:
            y += line
            width = round(longest * row.median / max(other.median for other in race))
            colour = "#1f6feb" if row.short_name == "Cuboid" else "#afb8c1"
            shapes += [
                f'<text x="{left - 6}" y="{y}" text-anchor="end">{escape(row.contender)}</text>',
                f'<rect x="{left}" y="{y - 10}" width="{width}" height="12" fill="{colour}"/>',
                f'<text x="{left + width + 6}" y="{y}">{duration(row.median)}</text>',
            ]
    size = f'width="{left + longest + 70}" height="{y + line}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])

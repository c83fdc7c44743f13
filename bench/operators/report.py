"""The operators' results as Markdown, sorted by ratio."""

import statistics
from collections.abc import Callable

from bench.operators.timing import Result
from bench.table import duration, judged, markdown

LEAST_RATIO = 0.95
LEAST_MEAN = 2
SMALL_SECONDS = 100e-6  # embedded
SLOWEST_SHOWN = 10


def worst_ratio(result: Result) -> float:
    return 0 if result.faults else min(result.ratios.values())


def interfaces_of(results: list[Result]) -> list[str]:
    return list(dict.fromkeys(name for each in results for name in [*each.seconds, *each.faults]))


def listing(results: list[Result], figure: Callable[[Result, str], str]) -> str:
    names = interfaces_of(results)
    rows = [
        [
            f"`{each.sql}`",
            each.operand,
            f"{each.peer}, {duration(each.peer_seconds)}",
            *(figure(each, name) if name in each.seconds else "**failed**" for name in names),
        ]
        for each in results
    ]
    return markdown(["work", "A", "best peer", *names], rows) if rows else "None.\n"


def by_ratio(results: list[Result]) -> str:
    def ratio(result: Result, name: str) -> str:
        return judged(f"{result.ratios[name]:.2f}×", result.ratios[name] >= LEAST_RATIO)

    return listing(sorted(results, key=worst_ratio), ratio)


def by_time(results: list[Result], limit: int | None = None) -> str:
    def seconds(result: Result, name: str) -> str:
        met = name != "embedded" or result.seconds[name] <= SMALL_SECONDS
        return judged(duration(result.seconds[name]), met)

    slowest = sorted(results, key=lambda each: [-seconds for seconds in each.seconds.values()])
    return listing(slowest[:limit], seconds)


def large_summary(results: list[Result]) -> str:
    rows = []
    for name in interfaces_of(results):
        ratios = [each.ratios[name] for each in results if name in each.seconds]
        mean = statistics.geometric_mean(ratios) if ratios else 0
        below, failed = sum(r < LEAST_RATIO for r in ratios), len(results) - len(ratios)
        counts = (judged(str(count), count == 0) for count in (below, failed))
        rows.append([name, str(len(results)), judged(f"{mean:.2f}×", mean >= LEAST_MEAN), *counts])
    targets = f"geometric mean (target ≥ {LEAST_MEAN}×)", f"below {LEAST_RATIO}× (target 0)"
    return markdown(["interface", "large rows", *targets, "failed"], rows)


def small_summary(results: list[Result]) -> str:
    rows = []
    for name in interfaces_of(results):
        times = [each.seconds[name] for each in results if name in each.seconds]
        over, failed = sum(t > SMALL_SECONDS for t in times), len(results) - len(times)
        spread = (duration(pick(times)) if times else "" for pick in (statistics.median, max))
        count = judged(str(over), over == 0) if name == "embedded" else ""
        rows.append([name, str(len(results)), *spread, count, judged(str(failed), failed == 0)])
    target = f"over {duration(SMALL_SECONDS)} (target 0)"
    return markdown(["interface", "small rows", "median", "slowest", target, "failed"], rows)


def faults(results: list[Result]) -> str:
    return "".join(
        f"failed: {each.sql}, {each.operand}, {', '.join(each.faults)}: {fault}\n"
        for each in results
        for fault in list(each.faults.values())[:1]
    )


def of_size(results: list[Result], size: str) -> list[Result]:
    return [each for each in results if each.size == size]


def page_parts(results: list[Result]) -> dict[str, str]:
    """By their markers in docs/performance.md."""
    large, small = of_size(results, "large"), of_size(results, "small")
    return {
        "large": large_summary(large),
        "peer wins": by_ratio([each for each in large if worst_ratio(each) < 1]),
        "small": small_summary(small),
        "slowest small": by_time(small, limit=SLOWEST_SHOWN),
    }


def full(results: list[Result]) -> str:
    """Every row, and then the summaries."""
    large, small = of_size(results, "large"), of_size(results, "small")
    parts = [by_time(small), small_summary(small)] if small else []
    parts += [by_ratio(large), large_summary(large)] if large else []
    return "\n".join([*parts, faults(results)])

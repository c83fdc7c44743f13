"""Keeps each case's results, and writes them between the markers of docs/performance.md."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.jobs import report as jobs_report
from bench.jobs.report import Row
from bench.measure import CACHE
from bench.operators import report
from bench.operators.timing import Result
from bench.table import Finding, findings_table
from tools.sources import ROOT

PAGE = ROOT / "docs/performance.md"
RESULTS = CACHE / "results"


def save(
    case: str, machine: str, rows: Iterable[Finding | Result | Row], folder: Path = RESULTS
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    saved = {"machine": machine, "rows": list(map(asdict, rows))}
    (folder / f"{case}.json").write_text(json.dumps(saved, indent=1))


def forget(case: str) -> None:
    (RESULTS / f"{case}.json").unlink(missing_ok=True)


def write_jobs(rows: Iterable[str], page: Path = PAGE, folder: Path = RESULTS) -> None:
    """From those saved rows. The other tables stay."""
    machine, saved = _saved(rows, folder, needs="jobs, for")
    table = jobs_report.table(Row.restored(row) for [row] in saved.values())
    page.write_text(_filled(page.read_text(), {"jobs": f"On {machine}:\n\n{table}"}))


def write_alone(case: str, page: Path = PAGE, folder: Path = RESULTS) -> None:
    """The table that has this case's name. The other tables stay."""
    machine, saved = _saved([case], folder)
    table = findings_table([Finding(**row) for row in saved[case]])
    page.write_text(_filled(page.read_text(), {case: f"On {machine}:\n\n{table}"}))


def write(cases: Iterable[str], page: Path = PAGE, folder: Path = RESULTS) -> None:
    """From those cases, `operators` among them. The other tables stay."""
    machine, saved = _saved(cases, folder)
    operators = [Result(**row) for row in saved.pop("operators")]
    findings = [Finding(**row) for rows in saved.values() for row in rows]
    parts = {"machine": f"{machine}.\n", "cases": findings_table(findings)}
    page.write_text(_filled(page.read_text(), parts | report.page_parts(operators)))


def _saved(names: Iterable[str], folder: Path, needs: str = "") -> tuple[str, dict[str, Any]]:
    """The one machine on which all of them ran, and the rows of each."""
    files = {name: folder / f"{name}.json" for name in names}
    if missing := [name for name, file in files.items() if not file.exists()]:
        sys.exit(f"error: the page also needs ./dev bench {' '.join([needs, *missing]).strip()}")
    saved = {name: json.loads(file.read_text()) for name, file in files.items()}
    machine, *others = {results["machine"] for results in saved.values()}
    if others:
        sys.exit(f"error: the results in {folder} are from more than one machine")
    return machine, {name: results["rows"] for name, results in saved.items()}


def _filled(text: str, parts: Mapping[str, str]) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1] not in parts:
            return match[0]
        return f"<!-- bench: {match[1]} -->\n\n{parts[match[1]]}\n<!-- end -->"

    return re.sub(r"<!-- bench: ([\w ]+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)

"""Keeps each case's results, and writes them between the markers of docs/performance.md."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.measure import CACHE
from bench.operators import report
from bench.operators.timing import Result
from bench.table import Finding, findings_table
from tools.sources import ROOT

PAGE = ROOT / "docs/performance.md"
RESULTS = CACHE / "results"


def save(case: str, machine: str, rows: Iterable[Finding | Result], folder: Path = RESULTS) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    saved = {"machine": machine, "rows": list(map(asdict, rows))}
    (folder / f"{case}.json").write_text(json.dumps(saved, indent=1))


def forget(case: str) -> None:
    (RESULTS / f"{case}.json").unlink(missing_ok=True)


def write(cases: Iterable[str], page: Path = PAGE, folder: Path = RESULTS) -> None:
    """All of the cases, `operators` among them, must have run on the same machine."""
    files = {case: folder / f"{case}.json" for case in cases}
    if missing := [case for case, file in files.items() if not file.exists()]:
        sys.exit(f"error: the page also needs ./dev bench {' '.join(missing)}")
    saved: dict[str, Any] = {case: json.loads(file.read_text()) for case, file in files.items()}
    machine, *others = {results["machine"] for results in saved.values()}
    if others:
        sys.exit(f"error: the results in {folder} are from more than one machine")
    operators = [Result(**row) for row in saved.pop("operators")["rows"]]
    findings = [Finding(**row) for results in saved.values() for row in results["rows"]]
    parts = {"machine": f"{machine}.\n", "cases": findings_table(findings)}
    page.write_text(_filled(page.read_text(), parts | report.page_parts(operators)))


def _filled(text: str, parts: Mapping[str, str]) -> str:
    def fill(match: re.Match[str]) -> str:
        return f"<!-- bench: {match[1]} -->\n\n{parts[match[1]]}\n<!-- end -->"

    return re.sub(r"<!-- bench: ([\w ]+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)

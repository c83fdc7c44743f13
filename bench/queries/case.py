"""The case `queries`: joins, groups and sorts of 10 M cells, against DuckDB on its own tables."""

import json
import subprocess
import sys
from pathlib import Path

from bench.contenders import environment
from bench.table import Finding, Findings
from tools.sources import ROOT


def run(scratch: Path, scale: float = 1) -> Findings:
    """In the environment that has DuckDB."""
    python = environment("environment.yml") / "bin/python"
    command = [str(python), "-m", "bench.queries", str(scratch), str(scale)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            yield Finding(**json.loads(line))
    if process.returncode != 0:
        sys.exit("error: the queries were not all timed")

"""The flags of the case `operators`, and its start."""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict, fields
from pathlib import Path

from bench.contenders import environment
from bench.operators.timing import Result
from bench.operators.variants import INTERFACES, KINDS, SHAPES, SIZES, TYPES, Selection


def add_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group(
        "flags of operators; --name, --size and --interface of jobs too"
    )
    flags.add_argument("--seed", type=int, default=1, help="draws sizes, cells and variants")
    flags.add_argument(
        "--name", default="", metavar="REGEX", help="searched for in the CuboidQL, or a job's name"
    )
    filters = {"size": SIZES, "kind": KINDS, "shape": SHAPES, "type": TYPES}
    for name, choices in (filters | {"interface": INTERFACES}).items():
        flags.add_argument(f"--{name}", default="", choices=choices)
    flags.add_argument("--all", action="store_true", help="every shape and type, not a drawn one")


def selection_of(flags: argparse.Namespace) -> Selection:
    return Selection(**{field.name: getattr(flags, field.name) for field in fields(Selection)})


def run(selection: Selection, scratch: Path) -> list[Result]:
    python = environment("environment.yml") / "bin/python"
    command = python, "-P", "-m", "bench.operators", json.dumps(asdict(selection)), scratch
    if status := subprocess.call(command):
        sys.exit(f"error: the case operators ended with status {status}")
    return [Result(**row) for row in json.loads((scratch / "results.json").read_text())]

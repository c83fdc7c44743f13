"""Reads the `.test` scripts in this folder. docs/development.md describes their format."""

import math
import re
from dataclasses import dataclass

from tests.harness import Matrix

KINDS = ("statement", "query", "error", "file", "only")


@dataclass
class Record:
    where: str
    kind: str
    arguments: list[str]
    text: str
    expected: list[str]


def read_script(path):
    records = []
    script = path.read_text(encoding="utf-8")
    for paragraph in re.finditer(r"^[^#\n].*(?:\n.+)*", script, re.MULTILINE):
        line = script.count("\n", 0, paragraph.start()) + 1
        heading, _, body = paragraph[0].partition("\n")
        kind, *arguments = heading.split()
        text, _, expected = body.partition("\n----\n")
        record = Record(f"{path.name}:{line}", kind, arguments, text, expected.splitlines())
        if kind not in KINDS or bool(expected) != (kind in ("query", "error")):
            raise ValueError(f"{record.where}: malformed record")
        records.append(record)
    return records


def rows_of(result, columns):
    """A result as the rows of cells that a script spells. `columns` picks some of a table's."""
    if not isinstance(result, Matrix):
        if not columns:
            return result.rows
        return [[record[column] for column in columns] for record in result.records]
    labels = {"rows:": result.row_labels, "cols:": result.col_labels}
    heading = [[axis, *map(repr, names)] for axis, names in labels.items() if names is not None]
    if result.values.size == 0:
        return [*heading, ["empty", "{}×{}".format(*result.values.shape)]]
    return heading + result.values.tolist()


def cell_matches(actual, expected):
    if actual is None:
        return expected == "NULL"
    if isinstance(actual, str):
        return actual == expected
    try:
        number = float(expected)
    except ValueError:
        return False
    if math.isnan(number):
        return math.isnan(actual)
    return math.isclose(actual, number, rel_tol=1e-12)


def matches(rows, expected_lines):
    expected = [re.split(r" {2,}", line.strip()) for line in expected_lines]
    return list(map(len, rows)) == list(map(len, expected)) and all(
        all(map(cell_matches, row, cells)) for row, cells in zip(rows, expected, strict=True)
    )

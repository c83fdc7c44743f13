"""No function and no procedure is left out of this folder's tests."""

import ast
import re
from pathlib import Path

from tests.beyond_memory.test_functions import REDUCTIONS
from tests.harness import ROOT


def test_every_function_and_procedure_is_run(cuboid):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("functions.md", "library.md"))
    first_columns = " ".join(re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE))
    documented = set(re.findall(r"`(?:CALL )?(\w+)\(", first_columns))
    [functions] = cuboid.query("SHOW FUNCTIONS;")
    procedures = {path.stem for path in (ROOT / "server/library").glob("*/[a-z]*.sql")}
    assert "gnmf" in procedures
    assert documented >= {"qr", "gnmf", "zeros"}

    strings = [
        node.value
        for path in Path(__file__).parent.glob("test_*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    called = set(re.findall(r"(\w+)\(", " ".join(strings))) | set(REDUCTIONS)
    assert (documented | set(functions.column("name")) | procedures) - called == set()

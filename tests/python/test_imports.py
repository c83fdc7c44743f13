"""The package's modules import each other in one direction only, wherever an import stands."""

import ast
import graphlib
import importlib.util

import pytest

from tools.python_protocol import PACKAGE


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            spelling = "." * node.level + (node.module or "")
            origin = importlib.util.resolve_name(spelling, path.parent.name)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def require_no_cycle(package):
    """A name that is taken from the package itself, and is no module, comes from `__init__`."""
    paths = {path.stem: path for path in package.rglob("*.py")}
    assert {path.parent for path in paths.values()} == {package}, "expected a flat package"
    graph = graphlib.TopologicalSorter()
    for module, path in paths.items():
        for name in imported_names(path):
            top, _, rest = name.partition(".")
            if top == package.name:
                member = rest.partition(".")[0]
                graph.add(module, member if member in paths else "__init__")
    graph.prepare()


def test_the_package_has_no_import_cycle():
    require_no_cycle(PACKAGE)


@pytest.mark.parametrize(
    "back_import",
    [
        "import planted.high",
        "from planted import high",
        "from planted.high import High",
        "from . import high",
        "from .high import High",
        "import planted",
        "from planted import High",
        "if TYPE_CHECKING:\n    from planted.high import High",
        "def later():\n    from planted.high import High",
    ],
)
def test_a_planted_cycle_is_found(tmp_path, back_import):
    package = tmp_path / "planted"
    package.mkdir()
    (package / "__init__.py").write_text("from planted.high import High")
    (package / "high.py").write_text("from planted import low")
    (package / "low.py").write_text("import os")
    require_no_cycle(package)

    (package / "low.py").write_text(back_import)
    with pytest.raises(graphlib.CycleError):
        require_no_cycle(package)

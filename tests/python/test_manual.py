"""The Python examples print what the manual says that they print.

The `python` blocks of a page run in order, as one program. A `text` block directly below one is its
exact output, and without one it must print nothing.
"""

import re

import pytest

import cuboiddb
from tests.harness import ROOT

BLOCK = re.compile(
    r"^```python\n(?P<body>.*?)^```\n(?:```text\n(?P<shown>.*?)^```$)?", re.MULTILINE | re.DOTALL
)
PAGES = ["README.md", "client/python/README.md", "docs/python.md"]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in read(page)])
def test_examples_print_what_is_shown(page, folder, capsys):
    blocks = list(BLOCK.finditer(read(page)))
    assert len(blocks) == read(page).count("```python")
    names = {}
    for block in blocks:
        exec(block["body"], names)
        assert capsys.readouterr().out == (block["shown"] or ""), block["body"]


def test_every_public_name_is_documented():
    classes = cuboiddb.Connection, cuboiddb.Handle, cuboiddb.Matrix, cuboiddb.Table
    members = {name for kind in classes for name in dir(kind) if not name.startswith("_")}
    code = " ".join(re.findall(r"`([^`\n]+)`", read("docs/python.md")))
    assert {*cuboiddb.__all__, *members} - set(re.findall(r"\w+", code)) == set()

"""The benchmark covers every operator, believes no wrong answer, and can write its page."""

import re

import numpy as np
import pytest

from bench import page
from bench.operators import report, timing, variants
from bench.operators.answers import Digest
from bench.operators.table import OPERATORS, Operator
from bench.operators.timing import Result
from bench.operators.variants import INTERFACES, Selection
from bench.table import Finding
from tests.harness import ROOT

TIMED = " ".join(operator.sql for operator in OPERATORS)


def test_every_function_has_a_row(cuboid):
    [listed] = cuboid.query("SHOW FUNCTIONS;")
    called = re.findall(r"`CALL (\w+)\(", (ROOT / "docs/functions.md").read_text())
    names = {*(name for name, _ in listed.rows), *called}
    assert {"sum", "qr"} <= names
    assert names - set(re.findall(r"(\w+)\(", TIMED)) == set()


def test_every_operator_has_a_row():
    [grammar] = (ROOT / "parser").rglob("*.g4")
    rules = re.search(r"^expression\n.*?# Cast$", grammar.read_text(), re.MULTILINE | re.DOTALL)[0]
    tokens = set(re.findall(r"'(\S+?)'", rules)) - {"TRUE", "FALSE"}
    assert {"@", "BETWEEN", "CAST"} <= tokens
    assert tokens - set(re.findall(r"\.T|[<>=!]+|\w+|\S", TIMED)) == set()


@pytest.mark.parametrize("seed", [1, 2])
def test_a_default_run_leaves_out_no_row(seed):
    def covered(selection):
        rows = selection.rows().items()
        return {(variant.size, variant.kind, op.sql) for variant, ops in rows for op in ops}

    assert covered(Selection(seed)) == covered(Selection(seed, all=True))
    assert {sql for *_, sql in covered(Selection(seed))} == {op.sql for op in OPERATORS}


@pytest.mark.parametrize("interface", INTERFACES)
def test_small_rows_agree_with_the_peers(interface, tmp_path):
    selection = Selection(size="small", interface=interface, all=interface == "embedded")
    results = list(timing.results(selection, tmp_path))
    assert len(results) >= len(OPERATORS)
    assert report.faults(results) == ""


def test_a_wrong_or_missing_answer_has_no_ratio_and_the_run_goes_on(tmp_path, monkeypatch):
    rows = [Operator("A + B", "A - B"), Operator("absent(A)", "A"), Operator("A * B", "A * B")]
    monkeypatch.setattr(variants, "OPERATORS", rows)
    selection = Selection(size="small", shape="thin", type="float32")
    wrong, missing, right = timing.results(selection, tmp_path)
    assert wrong.ratios == missing.ratios == right.faults == {}
    assert "differs" in wrong.faults["workers"]
    assert "no function named absent" in missing.faults["embedded"]
    assert list(right.ratios) == list(INTERFACES)


def test_a_digest_shows_misplaced_cells(rng):
    matrix = rng.random((300, 300))
    digest = Digest.of_matrix(matrix)
    assert digest.fault_of(Digest.of_matrix(matrix.astype(np.float32)), 2e-4) == ""
    for other in matrix.T, matrix[::-1], np.roll(matrix, 1, axis=1), matrix * np.nan, matrix[1:]:
        assert digest.fault_of(Digest.of_matrix(other), 2e-4) != ""


def test_the_page_keeps_its_text_and_lists_where_a_peer_wins(tmp_path):
    def result(sql, size, seconds):
        return Result(sql, size, "3×3 dense float64", "NumPy", "", 1, {"embedded": seconds})

    def prose(text):
        return re.sub(r"<!-- bench:.*?<!-- end -->", "", text, flags=re.DOTALL)

    copy = tmp_path / "performance.md"
    copy.write_text(page.PAGE.read_text())
    rows = [result("lost", "large", 2), result("won", "large", 1 / 32), result("x", "small", 2e-4)]
    page.save("operators", "One machine", rows, tmp_path)
    with pytest.raises(SystemExit, match="bench dense"):
        page.write(["operators", "dense"], copy, tmp_path)
    findings = [Finding("a product", "NumPy", "embedded", "1.20×", "≤ 1.03×", met=False)]
    page.save("dense", "Another", findings, tmp_path)
    with pytest.raises(SystemExit, match="more than one machine"):
        page.write(["operators", "dense"], copy, tmp_path)

    page.save("dense", "One machine", findings, tmp_path)
    page.write(["operators", "dense"], copy, tmp_path)
    written = copy.read_text()
    assert prose(written) == prose(page.PAGE.read_text())
    assert "One machine." in written
    assert "| embedded | 2 | 4.00× | **1** | 0 |" in written
    assert "| `lost` | 3×3 dense float64 | NumPy, 1.00 s | **0.50×** |" in written
    assert "`won`" not in written
    assert "**200 µs**" in written
    assert "| a product | NumPy | embedded | **1.20×** | ≤ 1.03× |" in written

"""The shell, as somebody at a terminal sees it."""

import os
import re
import stat

import pytest

from tests.harness import UNDER_TSAN
from tests.terminal import BACKSPACE, CTRL_C, CTRL_D, CTRL_R, DOWN, LEFT, UP, Terminal

ENDLESS = "FOR i IN 1..1000000000 LOOP LET A = A + 1; END LOOP;"
COLOUR = re.compile(rb"\x1b\[[\d;]*m")


@pytest.fixture
def start(tmp_path):
    terminals = []

    def start(*arguments, **options):
        history = str(tmp_path / "state/history")
        terminals.append(Terminal(tmp_path, *arguments, CUBOID_HISTORY=history, **options))
        return terminals[-1] if "-c" in arguments else terminals[-1].at("cuboid>")

    yield start
    for terminal in terminals:
        terminal.close()


def test_an_earlier_line_of_a_statement_can_be_changed(start):
    shell = start()
    shell.enter("SELECT 1 AS a,", "   ...>")
    shell.enter("20 AS b,", "   ...>")
    shell.type("3 AS c;" + UP).at("20 AS b,")
    shell.type(LEFT * 6 + "5" + UP).at("cuboid> SELECT 1 AS a,")
    shell.type(DOWN * 2).at("3 AS c;").enter("")
    assert shell.lines[1:] == [
        "cuboid> SELECT 1 AS a,",
        "205 AS b,",
        "3 AS c;",
        "a    b  c",
        "-  ---  -",
        "1  205  3",
        "cuboid>",
    ]


def test_a_loop_runs_only_when_it_is_whole(start):
    shell = start()
    for line in "FOR i IN 1..2 LOOP", "\tRAISE NOTICE 'n;%', i;":
        assert shell.enter(line, "   ...>") == []
    assert shell.enter("END LOOP;") == ["n;1", "n;2"]
    assert shell.enter("BEGIN;", "cuboid*>") == []


def test_the_history_holds_whole_statements_and_outlasts_the_shell(start, tmp_path):
    first, second = start(), start()
    first.enter("SELECT 'zwölf'", "   ...>")
    first.enter("AS word;")
    second.enter("SELECT 77 AS number;")
    assert first.type(CTRL_D).status() == 0
    assert stat.S_IMODE((tmp_path / "state/history").stat().st_mode) == 0o600

    third = start()
    third.type(UP).at("cuboid> SELECT 77 AS number;")
    third.type(UP).until(lambda: third.lines[1:] == ["cuboid> SELECT 'zwölf'", "AS word;"])
    assert third.enter("")[-1] == "zwölf"
    third.type(CTRL_R + "77").until(lambda: "77 AS number" in third.text)
    assert third.enter("")[-1].strip() == "77"


def test_completion(start):
    shell = start()
    shell.enter("CREATE MATRIX ratings AS ones(2, 2); LET ratio = 3;")
    shell.type("sel\t nco\tratin\t").at("cuboid> select ncol(ratings")
    shell.type(") * rat\t").at("cuboid> select ncol(ratings) * rati")
    shell.type("\t").until(lambda: "ratings  ratio" in shell.text)
    assert shell.enter("o AS x;")[-1] == "6"


def test_a_pasted_tab_completes_nothing(start):
    shell = start()
    shell.enter("LET value_of_x = 1;")
    assert shell.enter("\x1b[200~LET value_o\t= 2; SELECT value_of_x AS x;\x1b[201~")[-1] == "1"


@pytest.mark.parametrize("flags", [[], ["--workers", 2]], ids=["embedded", "workers"])
def test_ctrl_c_cancels_the_statement_and_keeps_the_shell(start, flags):
    shell = start(*flags)
    shell.enter("LET A = ones(2, 2);")
    bar = r"░+ +0%  iteration \d+ of 1000000000, \d+ s, \d+ h \d+ min left"
    shell.type(ENDLESS + "\r").until(lambda: re.search(bar, shell.current_line))
    shell.type(CTRL_C).at("cuboid>")
    assert "error: the statement was cancelled" in shell.lines
    assert "iteration" not in shell.text
    assert shell.enter("SELECT sum(A) AS x;")[-1] == "4"


@pytest.mark.skipif(UNDER_TSAN, reason="it holds back a signal while its thread waits inside gRPC")
def test_ctrl_c_ends_a_flood_and_a_wait_for_a_pipe(start, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    shell = start("--format", "csv")
    shell.type("SELECT ones(3000, 3000);\r").until(lambda: "1,1,1" in shell.text)
    shell.type(CTRL_C).at("cuboid>")
    shell.type("CREATE MATRIX A FROM 'pipe';\r")
    with (tmp_path / "pipe").open("w"):  # returns once the shell has opened it
        shell.type(CTRL_C).until(lambda: shell.text.count("was cancelled") == 2).at("cuboid>")
    assert shell.enter("SELECT 5 AS x;") == ["x", "5"]


def test_ctrl_c_at_the_prompt_discards_the_entry_and_keeps_the_transaction(start):
    shell = start()
    shell.enter("BEGIN; CREATE MATRIX A AS ones(1, 1);", "cuboid*>")
    shell.enter("DROP MATRIX A", "   ...>")
    shell.type("x" + BACKSPACE + CTRL_C).at("cuboid*>")
    assert shell.enter("COMMIT; SELECT sum(A) AS x;")[-1] == "1"


def test_progress_names_the_procedure_and_is_erased(start):
    script = "CALL gnmf(rand(300, 300), iterations => 1e9, tolerance => 0) INTO W, H"
    shell = start("-c", script, columns=120)
    shell.until(
        lambda: re.search(r"gnmf: iteration \d+ of 1000000000.*at most", shell.current_line)
    )
    assert shell.type(CTRL_C).status() == 130
    assert "░" not in shell.text


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=str)
def test_there_is_neither_colour_nor_a_bar_on_request(start, variables):
    script = f"LET A = eye(2); SELECT A;\n\\spy A\nSET timeout = 0.7; {ENDLESS}"
    plain, usual = start("-c", script, **variables), start("-c", script)
    assert plain.status() == usual.status() == 1
    assert b"\x1b" not in plain.raw
    assert b"iteration" not in plain.raw
    assert COLOUR.search(usual.raw)
    assert b"iteration" in usual.raw


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_tables_fit_the_terminal(start, tmp_path, columns):
    names = [f"{n}{'題' * 60}" for n in range(30)]
    lines = (f"{row},{col},{1234567 + n}" for n, row in enumerate(names) for col in names)
    (tmp_path / "long.csv").write_text("r,c,v\n" + "\n".join(lines))
    shell = start(columns=columns, rows=60)
    shell.enter("CREATE MATRIX A FROM 'long.csv' WITH (row = 'r', col = 'c', value = 'v');")

    matrix = shell.enter("SELECT A;")
    assert len(matrix) == 2 + 21 + 1, "a line was wrapped"
    assert re.match(r"0題+… +1234567 .*\.\.\.", matrix[2].replace("題 ", "題"))
    items = ", ".join(f"{10**8 + n} AS c{n}" for n in range(30))
    shell.type(f"SELECT {items}\r").at("   ...>")
    header, _, row, *footer = shell.enter(";")
    assert (header.split()[0], header.split()[-1]) == ("c0", "c29")
    assert (row.split()[0], row.split()[-1]) == ("100000000", "100000029")
    assert footer[0].startswith("1 row of 30 columns")


def test_spy_fits_the_terminal(start):
    shell = start(columns=50, rows=15)
    picture = shell.enter("\\spy eye(1000)")
    assert picture[1:-2] == ["│" + (" " * 2 * n + "▀▄").ljust(20) + "│" for n in range(10)]
    assert picture[-1] == "1000×1000 sparse; stored 0.1%"


@pytest.mark.parametrize("keys", ["\\q", "quit", "exit;", "SELECT\r\\q"])
def test_leaving(start, keys):
    shell = start()
    assert shell.enter("SELECT nothing;")[0].startswith("error:")
    assert shell.type(keys + "\r").status() == 0

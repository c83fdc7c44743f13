"""Booleans, dates, timestamps and lists in the shell."""

import pytest

from tests.harness import Cuboid

EVENTS = 'id,flag,day,at\n1,true,2024-02-29,2024-02-29 23:59:00.25\nu7,false,,\n"[1]",,,\n'


@pytest.fixture(autouse=True)
def _events(cuboid: Cuboid) -> None:
    (cuboid.cwd / "e.csv").write_text(EVENTS)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("json", '["1", true, "2024-02-29", "2024-02-29 23:59:00.25"], ["u7", false, null, null]'),
        ("csv", "1,true,2024-02-29,2024-02-29 23:59:00.25\nu7,false,,\n"),
        ("table", "1    true   2024-02-29  2024-02-29 23:59:00.25\nu7   false  NULL"),
    ],
)
def test_every_mode_shows_them(cuboid: Cuboid, mode: str, expected: str) -> None:
    assert expected in cuboid.command("--format", mode, "-c", "SELECT * FROM 'e.csv'").stdout


@pytest.mark.parametrize(
    ("given", "found"),
    [('[1, 2, "u7", null]', ["1", "u7"]), ("[]", []), ("u7", ["u7"]), ("1", ["1"]), ("1) --", [])],
)
def test_a_parameter_is_a_list_after_in(cuboid: Cuboid, given: str, found: list[str]) -> None:
    [table] = cuboid.query("SELECT id FROM 'e.csv' WHERE id IN $x", "--param", f"x={given}")
    assert table.column("id") == found


def test_elsewhere_it_is_a_string(cuboid: Cuboid) -> None:
    [table] = cuboid.query("SELECT id FROM 'e.csv' WHERE id = $x", "--param", "x=[1]")
    assert table.column("id") == ["[1]"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [("[u7]", "no JSON array"), ("[[1]]", "holds an array"), (f"[{2**63}]", "too long")],
)
def test_a_bad_list_is_refused(cuboid: Cuboid, given: str, cause: str) -> None:
    assert cause in cuboid.error("SELECT id FROM 'e.csv' WHERE id IN $x", "--param", f"x={given}")


def test_ids_keep_the_spelling_of_their_file(cuboid: Cuboid) -> None:
    (cuboid.cwd / "m.csv").write_text("ts,s,v\n2024-01-31T10:00:00Z,True,1\n")
    create = "CREATE OR REPLACE MATRIX M FROM 'm.csv' WITH (layout = 'triplets');"
    insert = "INSERT INTO M SELECT ts, s, v * 10 FROM 'm.csv'"
    assert "the option types" in cuboid.error(create + insert)
    *_, table = cuboid.query(
        f"""{create} {insert} WITH (types = 's text');
        SELECT col, value FROM keep(M, rows => (SELECT ts FROM 'm.csv' WHERE ts LIKE '%T10%'))"""
    )
    assert (table.column("col"), table.column("value")) == (["True"], [10])

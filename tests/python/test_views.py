"""How results and handles look, in a terminal and in a notebook."""

import base64
import re
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest
import scipy.sparse

MARKUP = "<script>alert('x')</script>"


class Page(HTMLParser):
    def __init__(self, viewed):
        super().__init__()
        self.tags, self.texts = {}, []
        self.feed(viewed._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_handle_and_its_result_show_the_same_corners(db, form):
    cells = np.arange(12 * 11).reshape(12, 11)
    A = db.let("A", form(cells), row_labels=list("abcdefghijkl"))
    lines = [line.split() for line in str(A).splitlines()]
    assert lines[0] == ["0", "1", "2", "3", "4", "...", "6", "7", "8", "9", "10"]
    assert [line[0] for line in lines[2:-1]] == [*"abcde", "...", *"hijkl"]
    assert lines[-2] == [
        "l",
        "121",
        "122",
        "123",
        "124",
        "125",
        "...",
        "127",
        "128",
        "129",
        "130",
        "131",
    ]
    assert lines[-1][0] == "12×11"
    assert repr(A.fetch()) == str(A)


def test_a_long_table_shows_its_ends(db):
    lines = repr(db.query("SELECT row FROM arange(100)")).splitlines()
    assert [line.strip() for line in lines[11:14]] == ["9", "...", "90"]
    assert lines[-1] == "100 rows"


def test_empty_and_single_values(db):
    assert str(db.let("A", np.empty((0, 3)))) == "0×3 dense float64"
    assert str(db.let("A", [[1, 2]]).mean()) == "1.5"


def test_repr_needs_no_server(db):
    handle = db["A"].T @ db["B"]
    db.close()
    assert repr(handle) == '<cuboiddb.Handle ("A".T @ "B")>'


def test_a_huge_expression_is_not_computed_to_be_shown(db):
    ones = db.call("ones", 10**7, 1)
    assert Page(ones @ ones.T).texts == ["10000000×10000000 dense float64, not computed yet"]


def test_users_text_is_never_markup(db):
    A = db.let(MARKUP, [[1]], row_labels=[MARKUP], col_labels=[MARKUP])
    table = db.query(f'SELECT $text AS "{MARKUP}"', text=MARKUP)
    for viewed in A, A.fetch(), table, (A @ A).explain(), db[MARKUP + " absent"]:
        page = Page(viewed)
        assert "script" not in page.tags
        assert MARKUP in "".join(page.texts)


def test_users_text_never_controls_the_terminal(db):
    assert "\\x1b[2J" in str(db.let("A", [[1]], row_labels=["\x1b[2J"]))


def test_the_picture_shows_where_cells_are(db):
    source = Page(db.let("A", scipy.sparse.eye_array(20, 30))).tags["img"]["src"]
    png = base64.b64decode(source.removeprefix("data:image/png;base64,"))
    assert png.startswith(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x1e\0\0\0\x14")
    lines = zlib.decompress(re.search(rb"IDAT(.*)IEND", png, re.DOTALL)[1])
    red = np.frombuffer(lines, np.uint8).reshape(20, -1)[:, 1::3]
    assert np.array_equal(red < 128, np.eye(20, 30))

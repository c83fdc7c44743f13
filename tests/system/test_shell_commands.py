"""Backslash commands and pictures, which scripts can use too."""

import re
import struct
import subprocess
import zlib

import numpy as np
import pytest
import scipy.sparse

from tests.harness import BINARY, TIMEOUT_SECONDS


def test_a_backslash_inside_a_statement_is_no_command(cuboid):
    [table] = cuboid.query("/*\n\\q\n*/ SELECT 'a\n\\q' AS s; -- \\q\n  \\q\nSELECT 2;")
    assert table.rows == [["a\n\\q"]]


def test_lines_count_on_after_a_command(cuboid):
    assert "<stdin>:5:8" in cuboid.error("LET A = eye(2);\n\\d A\n\n\\d\nSELECT B;")


def test_describe_takes_any_name(cuboid):
    listed, one = cuboid.query('CREATE MATRIX "a b" AS eye(3);\n\\d\n\\d a b;')
    assert listed.column("name") == one.column("name") == ["a b"]


def test_include_runs_a_script_up_to_its_first_error(cuboid):
    (cuboid.cwd / "a b.sql").write_text("LET x = 2;\r\n\\i inner.sql\r\nSELECT 9;")
    (cuboid.cwd / "inner.sql").write_text("SELECT x;\nSELECT y;")
    outcome = cuboid.run("\\i 'a b.sql'")
    assert [table.rows for table in outcome.results] == [[[2]]]
    assert "inner.sql:2:8" in outcome.stderr
    (cuboid.cwd / "self.sql").write_text("\\i self.sql")
    assert "included too deeply" in cuboid.error("\\i self.sql")


def test_timing(cuboid):
    log = cuboid.run("SELECT 1;\n\\timing\nSELECT 2;\n\\timing off\nSELECT 3;").stderr
    assert re.fullmatch(r"Timing is on.\nTime: \d+\.\d+ ms\nTiming is off.\n", log)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("\\x", "unknown command \\x"),
        ("\\h gnfm", "did you mean gnmf?"),
        ("\\i none.sql", "No such file"),
        ("\\timing maybe", "on or off"),
        ("\\spy", "needs a matrix"),
        ("\\spy B", "named B"),
        ("\\spy zeros(0, 3)", "no cells"),
        ("COPY (SELECT 1 AS a) TO 'a.png'", "this is a table"),
        ("COPY (eye(2)) TO 'a.png' WITH (size = 0)", "from 1 to 4096"),
        ("COPY (eye(2)) TO 'a.png'; CREATE MATRIX A FROM 'a.png'", "picture files"),
    ],
)
def test_errors(cuboid, command, cause):
    assert cause in cuboid.error(command)


def test_there_is_help_on_everything(cuboid):
    tables = cuboid.query("SHOW FUNCTIONS; SHOW SQL_FUNCTIONS; SHOW PROCEDURES; SHOW SETTINGS;")
    names = sorted({name for table in tables for name in table.column("name")})
    outcome = cuboid.command(stdin="".join(f"\\h {name}\nSELECT 'next';\n" for name in names))
    assert outcome.status == 0, outcome.stderr
    for name, text in zip(names, outcome.stdout.split("\nnext\n"), strict=False):
        assert re.search(rf"\b{name}( =|\()", text)
        assert "`" not in text
        assert "](" not in text


def test_a_closed_pipe_ends_the_shell_quietly():
    command = [BINARY, "--format", "csv", "-c", "SELECT ones(3000, 3000)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as shell:
        shell.stdout.read(10)
        shell.stdout.close()
        assert (shell.wait(TIMEOUT_SECONDS), shell.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    ("expression", "legend"),
    [
        ("eye(10)", "10×10 sparse; stored 10%\n"),
        ("sparse(ones(3, 3))", "stored 100%\n"),
        ("sparse(arange(101) + arange(301).T)", "stored over 99.9%; by pixel"),
        (
            "vstack(sparse(ones(37, 1001)), zeros(963, 1001))",
            "stored 3.7%; by pixel 48% ·░▒▓█ 100%",
        ),
    ],
)
def test_spy_says_how_full_the_matrix_is(cuboid, expression, legend):
    assert legend in cuboid.command(stdin=f"\\spy {expression}").stdout


@pytest.mark.parametrize("setup", ["", "SET block_size = 16;", "SET optimizer = off;"])
def test_spy_agrees_with_numpy(cuboid, rng, setup):
    dense = rng.normal(size=(101, 67)).astype(np.float32)
    dense[:12, :9], dense[50, 50] = np.nan, np.inf
    sparse = scipy.sparse.random_array((101, 67), density=0.05, rng=rng, format="csr")
    sparse.data[::3] = 0
    stored = scipy.sparse.csr_array((np.ones(sparse.nnz), sparse.indices, sparse.indptr), (101, 67))
    heat, pattern, whole = cuboid.compute(
        f"{setup} LET h = spy(D, 10, 8); LET p = spy(S.T, 8, 10).T; LET w = spy(S, 200, 200);",
        "h p w",
        *["--workers", 3],
        D=dense,
        S=sparse,
    )
    rows, cols = np.arange(101) * 10 // 101, np.arange(67) * 8 // 67
    for i, j in np.ndindex(10, 8):
        window = np.ix_(rows == i, cols == j)
        finite = dense[window][np.isfinite(dense[window])].astype(np.float64)
        np.testing.assert_allclose(heat[i, j], finite.mean() if finite.size else np.nan)
        np.testing.assert_allclose(pattern[i, j], stored.toarray()[window].mean())
    np.testing.assert_array_equal(whole, stored.toarray())


def read_png(path):
    """An 8-bit RGB image, decoded by the PNG specification."""
    data, chunks = path.read_bytes(), {}
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    at = 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + length]
        at += length + 12
    width, height, depth, colour = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    assert (depth, colour) == (8, 2)
    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    image = np.zeros((height + 1, 3 * width + 3), int)
    for y, x in np.ndindex(height, 3 * width):
        near = left, up, corner = image[y + 1, x], image[y, x + 3], image[y, x]
        paeth = min(near, key=lambda value, guess=left + up - corner: abs(guess - value))
        predicted = (0, left, up, (left + up) // 2, paeth)[lines[y, 0]]
        image[y + 1, x + 3] = (predicted + int(lines[y, x + 1])) % 256
    return image[1:, 3:].reshape(height, width, 3)


def test_pictures(cuboid):
    cuboid.query("""
        LET A = zeros(1e9, 2e9);
        INSERT INTO A VALUES (0, 0, 1), (999999999, 1000000000, 0);
        COPY A TO 'pattern.png' WITH (size = 40);
        COPY ([[0, 5], [0/0, 10]]) TO 'heat' WITH (size = 5, format = 'png');
    """)
    pattern = read_png(cuboid.cwd / "pattern.png")
    assert pattern.shape == (20, 40, 3)
    assert np.argwhere((pattern != 255).any(axis=2)).tolist() == [[0, 0], [19, 20]]
    viridis_and_white = [[[68, 1, 84], [33, 145, 140]], [[255, 255, 255], [253, 231, 37]]]
    expected = np.repeat(np.repeat(viridis_and_white, 2, axis=0), 2, axis=1)
    np.testing.assert_array_equal(read_png(cuboid.cwd / "heat"), expected)

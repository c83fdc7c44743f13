"""GNMF against NumPy, from the same starting factors, and the demo built on it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from tests.harness import BINARY, METHODS, ROOT, TIMEOUT_SECONDS

RANK = 20
ITERATIONS = 20
UPDATE_H = "LET H = H * (W.T @ V) / (W.T @ W @ H + 1e-12);"
UPDATE_W = "LET W = W * (V @ H.T) / (W @ H @ H.T + 1e-12);"
START = "LET W = W0; LET H = H0;"
FACTORIZE = f"""
{START}
FOR i IN 1..{ITERATIONS} LOOP {UPDATE_H} {UPDATE_W} END LOOP;
SELECT W; SELECT H;
"""


@dataclass
class Problem:
    load: str  # statements that store V, W0 and H0
    block_size: int  # cuts V into about 9×6 blocks
    users: list[int]
    films: list[str]
    v: scipy.sparse.csr_array
    w: np.ndarray  # NumPy's factors after the last iteration
    h: np.ndarray

    def check(self, w, h):
        assert (w.row_labels, h.col_labels) == (self.users, self.films)
        for actual, expected in (w.values, self.w), (h.values, self.h):
            assert actual.shape == expected.shape
            assert np.linalg.norm(actual - expected) <= 1e-9 * np.linalg.norm(expected)
            assert np.abs(actual - expected).max() <= 1e-9 * expected.max()


def write_generated_ratings(path):
    """Skewed ratings from 0 to 10 in no order, with ids that have gaps and leading zeros."""
    rng = np.random.default_rng(1)
    cells = np.unique((rng.random((20_000, 2)) ** 2 * [1100, 700]).astype(int), axis=0)
    lines = (
        f"{3 * user + 1}::{7 * film:07}::{rng.integers(11)}::1365029107\n"
        for user, film in rng.permutation(cells)
    )
    path.write_text("".join(lines))


def pose(ratings: Path, folder: Path, block_size):
    user, film, stars, _ = np.array([line.split("::") for line in ratings.read_text().split()]).T
    users, rows = np.unique(user.astype(int), return_inverse=True)
    films, cols = np.unique(film, return_inverse=True)
    v = scipy.sparse.csr_array((stars.astype(float), (rows, cols)))

    rng = np.random.default_rng(2)
    w, h = rng.random((len(users), RANK)), rng.random((RANK, len(films)))
    np.save(folder / "w0.npy", w)
    np.save(folder / "h0.npy", h)
    for _ in range(ITERATIONS):
        h = h * (w.T @ v) / ((w.T @ w) @ h + 1e-12)
        w = w * (v @ h.T) / (w @ (h @ h.T) + 1e-12)

    load = f"""
        CREATE MATRIX V FROM '{ratings}';
        CREATE MATRIX W0 FROM '{folder}/w0.npy';
        CREATE MATRIX H0 FROM '{folder}/h0.npy';
    """
    return Problem(load, block_size, users.tolist(), films.tolist(), v, w, h)


@pytest.fixture(scope="module")
def real_ratings(shared_data):
    return shared_data / "movietweetings" / "ratings.dat"


@pytest.fixture(scope="module", params=["generated", "real"])
def problem(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gnmf")
    if request.param == "real":
        return pose(request.getfixturevalue("real_ratings"), folder, block_size=2048)
    write_generated_ratings(folder / "ratings.dat")
    return pose(folder / "ratings.dat", folder, block_size=128)


def test_embedded(cuboid, problem):
    w, h, totals = cuboid.query(
        f"{problem.load} {FACTORIZE} SELECT nnz(V), sum(V), norm(V - W @ H);"
    )
    problem.check(w, h)

    v, w, h = problem.v, problem.w, problem.h
    squared_loss = (v**2).sum() - 2 * np.sum((v @ h.T) * w) + np.sum((w.T @ w) * (h @ h.T))
    assert totals.rows == [[v.nnz, v.sum(), pytest.approx(np.sqrt(squared_loss), rel=1e-9)]]


def test_three_workers_under_each_method(cuboid, problem):
    shell = cuboid.shell("--workers", 3)
    shell.query(f"SET block_size = {problem.block_size}; {problem.load}")
    splits = {}
    for method in METHODS:
        *plans, before = shell.query(f"""
            SET multiply_method = '{method}';
            {START} EXPLAIN {UPDATE_H} EXPLAIN {UPDATE_W} SHOW WORKERS;
        """)
        multiplies = [multiply for plan in plans for multiply in plan["multiplies"]]
        assert [multiply["method"] for multiply in multiplies] == [method] * 6
        splits[method] = tuple((each["P"], each["Q"], each["R"]) for each in multiplies)

        w, h, after = shell.query(f"{FACTORIZE} SHOW WORKERS;")
        problem.check(w, h)
        tasks = np.subtract(after.column("tasks"), before.column("tasks"))
        assert len(tasks) == 3
        assert tasks.min() >= ITERATIONS, method
    assert len(set(splits.values())) == len(METHODS), splits


def run_demo(*arguments):
    """The demo's output, once it has shown a plan and a falling loss."""
    demo = subprocess.run(
        [ROOT / "examples" / "demo.sh", *arguments],
        env={**os.environ, "CUBOID_BINARY": str(BINARY)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert demo.returncode == 0, demo.stderr
    assert re.search(r"\bcuboid\b", demo.stdout), "no multiply method is shown"
    assert demo.stdout.count("iteration  ") == 1, "the losses are not one table"
    steps = re.findall(r"^\W*(\d+)[^\w\n]+(\d\.\d+)\W*?$", demo.stdout, re.MULTILINE)
    assert [int(iteration) for iteration, _ in steps] == [1, 2, 5, 10, 20, 50], demo.stdout
    losses = np.array([float(loss) for _, loss in steps])
    assert np.all(np.diff(losses) < 0)
    assert "model_rmse" in demo.stdout
    return demo.stdout


def test_demo_says_that_its_ratings_are_generated():
    assert "generated" in run_demo()


def test_demo_on_real_ratings(real_ratings):
    assert "generated" not in run_demo(real_ratings)

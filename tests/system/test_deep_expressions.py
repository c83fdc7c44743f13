"""An expression takes time by its distinct nodes, however deep it is and however much it shares.

A pass that followed every path would never end here, and one that recursed freely would crash.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import SMALL

START = np.array([[4, 2, 1, 1], [1, 4, 2, 1], [2, 1, 3, 2], [1, 1, 2, 4]]) / 8
SWAP = [1, 0, 3, 2]
# Threads get the stack that the limit names, or 2 MB if there is none.
SMALL_STACK = "prlimit", f"--stack={2 << 20}"

# step: what NumPy makes of it
STEPS = {
    "{0} @ {0}": lambda x: x @ x,
    "{0} @ {0}.T": lambda x: x @ x.T,
    "{0} @ A": lambda x: x @ START,
    "({0} + {0}.T) / 2": lambda x: (x + x.T) / 2,
    "{0} / sum({0}, axis => 0) + A": lambda x: x / x.sum(0) + START,
    "vstack({0}[1:, :], {0}[:1, :])": lambda x: np.roll(x, -1, 0),
    "vstack({0}, {0})[1:5, :]": lambda x: np.roll(x, -1, 0),
    f"(take({{0}}, rows => [{SWAP}]) + {{0}}) / 2": lambda x: (x[SWAP] + x) / 2,
    "keep({0}, cells => {0} > 0) * 1": lambda x: x,
}
ENDS = {
    "sum({}, axis => 1)": lambda x: x.sum(1, keepdims=True),
    "{}[1:3, :] @ ones(4, 1)": lambda x: x[1:3].sum(1, keepdims=True),
    "{}.T": lambda x: x.T,
}


def chain(step, length, start="A"):
    """The WITH clause that repeats the step, and the last name."""
    bindings = (f"x{n + 1} AS ({step.format(f'x{n}')})" for n in range(length))
    return f"WITH x0 AS ({start}), {', '.join(bindings)}", f"x{length}"


def repeated(function, length, x=START):
    for _ in range(length):
        x = function(x)
    return x


@pytest.fixture
def shell(cuboid):
    shell = cuboid.start("--format", "json", wrapper=SMALL_STACK)
    shell.query(f"LET A = {START.tolist()};")
    return shell


@pytest.mark.parametrize("step", STEPS)
def test_sharing_at_every_level(shell, step):
    names, last = chain(step, 40)
    for end, oracle in ENDS.items():
        select = f"{names} SELECT {end.format(last)};"
        result, plan = shell.query(f"{select} EXPLAIN {select}")
        assert_allclose(result.values, oracle(repeated(STEPS[step], 40)), rtol=1e-3, err_msg=end)
        assert len(plan["stages"]) < 50 * 40


@pytest.mark.parametrize("step", list(STEPS)[2:])
def test_a_chain_deeper_than_the_stack(shell, step):
    names, last = chain(step, 3000)
    [result] = shell.query(f"{names} SELECT sum({last}.T, axis => 1);")
    assert_allclose(result.values[:, 0], repeated(STEPS[step], 3000).sum(0), rtol=1e-9)


def test_a_deep_chain_in_a_loop_in_a_plan_and_in_the_lineage_log(cuboid):
    flags = "--data", "db", "--listen", "127.0.0.1:0", "--workers", 2, "--replicas", 2
    server = cuboid.start("server", *flags, *SMALL, wrapper=SMALL_STACK).await_listening()
    shell = cuboid.shell("--connect", server.address)
    names, last = chain("{0} + 1", 20000, "A * i")
    products, product = chain("{0} @ A + A", 1500)
    *results, plan = shell.query(f"""
        LET A = {START.tolist()};
        FOR i IN 1..2 LOOP {names} SELECT {last}.T; END LOOP;
        EXPLAIN {products} SELECT {product};
    """)
    assert_allclose([result.values for result in results], [START.T + 20000, 2 * START.T + 20000])
    assert len(plan["multiplies"]) == 1500


def test_a_chain_whose_numbers_decide_its_kind(shell):
    names, last = chain("least({0} + {0}, max({0}))", 3000, "sparse(A * (A > 0.2))")
    [cells] = shell.query(f"{names} SELECT count(*), min(value), max(value) FROM {last};")
    assert cells.rows == [[np.sum(START > 0.2), 0.5, 0.5]]


def test_slices_that_differ_on_every_path(shell):
    bindings = (f"x{n + 1} AS (x{n}[{n + 1}:, :] + x{n}[:-{n + 1}, :])" for n in range(150))
    [result] = shell.query(
        f"WITH x0 AS (arange(11330)), {', '.join(bindings)} SELECT x150[1:, :] / 2 ^ 150;"
    )
    assert_allclose(result.values[:, 0], np.arange(1, 5) + 150 * 151 / 4)


def test_a_stack_that_doubles(shell):
    names, last = chain("vstack({0}, {0})", 20, "[[1, 2]]")
    [sums] = shell.query(f"{names} SELECT sum({last}, axis => 0);")
    assert sums.values.tolist() == [[2**20, 2**21]]


def test_a_large_sparse_matrix_squared_again_and_again(shell):
    names, last = chain("{0} @ {0}", 40, "hstack(eye(1023)[:, 1:], eye(1023)[:, :1])")
    [result] = shell.query(f"{names} SELECT row, col FROM {last} LIMIT 1;")
    assert result.rows == [[0, -(2**40) % 1023]]


def test_losses_within_losses(shell):
    [v] = shell.query("LET V = rand(40, 40, seed => 1, density => 0.05); SELECT V;")
    names, last = chain("{0} + 1 / norm(V - {0} @ {0}.T)", 25, "ones(40, 1)")
    [result] = shell.query(f"{names} SELECT {last};")
    step = lambda w: w + 1 / np.linalg.norm(v.values - w @ w.T)  # noqa: E731
    assert_allclose(result.values, repeated(step, 25, np.ones((40, 1))))

"""Job graphs on many threads and workers, and plans that serve a whole loop."""

import numpy as np
import pytest
import scipy.sparse

OPERANDS = """
LET D = rand(3000, 1200, seed => 1) - 0.5;
LET W = rand(3000, 72, seed => 2);
LET V = rand(3000, 9000, density => 0.02, seed => 3);
LET x = rand(2000000, 1, seed => 4);
"""


def top(d, k):
    return d * (d >= np.sort(d, axis=1)[:, [-k]])


STATEMENTS = {
    "W.T @ V": lambda m: m["W"].T @ m["V"],
    "V.T @ W": lambda m: m["V"].T @ m["W"],
    "W.T @ W": lambda m: m["W"].T @ m["W"],
    "D.T @ D": lambda m: m["D"].T @ m["D"],
    "D.T @ (D @ D[0, :].T)": lambda m: m["D"].T @ (m["D"] @ m["D"][:1].T),
    "dense(V @ V.T)": lambda m: (m["V"] @ m["V"].T).toarray(),
    "var(D, axis => 0)": lambda m: m["D"].var(axis=0, keepdims=True),
    "sum(D, axis => 1)": lambda m: m["D"].sum(axis=1, keepdims=True),
    "cumsum(D, axis => 0)": lambda m: m["D"].cumsum(axis=0),
    "cumsum(D, axis => 1)": lambda m: m["D"].cumsum(axis=1),
    "cumsum(x)": lambda m: m["x"].cumsum(axis=0),
    "dense(topk(D, 3))": lambda m: top(m["D"], 3),
}
LAYOUTS = pytest.mark.parametrize(
    "flags",
    [
        ("--threads", 128, "--memory", "8GB"),
        ("--threads", 7, "--memory", "120MB"),
        ("--workers", 3, "--threads", 5, "--memory", "1GB"),
    ],
    ids=["many threads", "beyond memory", "workers"],
)


def fetch(shell, folder, expression):
    shell.query(f"COPY ({expression}) TO 'result.npy';")
    return np.load(folder / "result.npy")


@LAYOUTS
def test_results_are_right_and_the_same_to_the_bit_each_time(cuboid, tmp_path, flags):
    shell = cuboid.shell(*flags, "--gpus", "none")
    shell.query(f"{OPERANDS} COPY V TO 'v.npz';")
    operands = {name: fetch(shell, tmp_path, name) for name in "DWx"}
    operands["V"] = scipy.sparse.load_npz(tmp_path / "v.npz")
    for expression, expected in STATEMENTS.items():
        first, *others = (fetch(shell, tmp_path, expression) for _ in range(3))
        np.testing.assert_allclose(first, expected(operands), 1e-11, 1e-11, err_msg=expression)
        assert all(other.tobytes() == first.tobytes() for other in others), expression


@LAYOUTS
def test_the_jobs_that_run_are_those_that_were_simulated(cuboid, flags):
    shell = cuboid.shell(*flags, "--gpus", "none")
    shell.query(OPERANDS)
    # The blocks of a sparse product are only estimated, and with them the jobs that read them.
    for expression in STATEMENTS.keys() - {"dense(V @ V.T)"}:
        [plan] = shell.query(f"EXPLAIN ANALYZE LET R = {expression};")
        assert plan["actual"]["jobs"] > 4, expression
        for stage in plan["stages"]:
            estimated, actual = stage["estimated"], stage["actual"]
            assert actual["jobs"] == estimated["jobs"], stage["expression"]
            assert actual["flops"] == pytest.approx(estimated["flops"], rel=1e-9)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_picture_is_not_held_twice(cuboid, threads):
    [extremes] = cuboid.query(
        "LET S = ceil(rand(3000, 3000)); LET R = spy(S, 2048, 2048); SELECT min(R), max(R);",
        *("--memory", "64MB", "--threads", threads),
    )
    assert extremes.rows == [[1, 1]]


def test_running_sums_of_positive_cells_never_fall(cuboid, tmp_path):
    shell = cuboid.shell("--threads", 16)
    shell.query("SET block_size = 16; LET x = rand(5000, 1, seed => 1) ^ 400 * 1e6;")
    assert np.diff(fetch(shell, tmp_path, "cumsum(x)"), axis=0).min() >= 0


def test_threads_need_no_copy_each_of_a_wide_product(cuboid):
    plan = cuboid.shell("--threads", 128, "--memory", "16GB", "--gpus", "none").query("""
        EXPLAIN LET R = rand(70000, 200).T @ rand(70000, 10000, density => 0.02);
    """)[0]
    operands, result = 70000 * (200 * 8 + 200 * 12), 200 * 10000 * 8
    assert plan["multiplies"][0]["estimated"]["peak_memory_bytes"] < operands + 128 * result / 4


def test_stages_that_are_independent_share_a_wave(cuboid):
    shell = cuboid.shell("--gpus", "none")
    shell.query(OPERANDS)
    [plan] = shell.query("EXPLAIN ANALYZE LET R = sum(D, axis => 1) + max(W, axis => 1);")
    assert [stage["wave"] for stage in plan["stages"]] == [1, 1, 2]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_loop_is_planned_once_and_its_constants_still_change(cuboid, tmp_path, workers):
    shell = cuboid.shell(*(("--workers", workers) if workers else ()))
    shell.query("SET block_size = 16; LET A = rand(40, 40, seed => 1); LET B = A;")
    a = b = fetch(shell, tmp_path, "A")
    loop = "FOR i IN 1..30 LOOP LET s = 1 / i; LET B = s * (A @ B) / 20 + i; END LOOP;"
    [plan] = shell.query(f"EXPLAIN ANALYZE {loop}")
    assert plan["plans_made"] <= 3
    assert len(plan["stages"]) >= 30
    shell.query(loop)
    for i in [*range(1, 31)] * 2:
        b = (a @ b) / i / 20 + i
    np.testing.assert_allclose(fetch(shell, tmp_path, "B"), b, rtol=1e-12)


def test_one_plan_serves_other_seeds_and_literals(cuboid):
    body = "LET S = S + rand(2, 2, seed => {i}) @ [[{i}, 1], [0, 2]];"
    start, loop = "LET S = zeros(2, 2) + 1;", f"FOR i IN 1..9 LOOP {body.format(i='i')} END LOOP;"
    unrolled = "".join(body.format(i=i) for i in range(1, 10))
    looped, expected = cuboid.query(f"{start} {loop} SELECT S; {start} {unrolled} SELECT S;")
    np.testing.assert_array_equal(looped.values, expected.values)
    body = "LET S = S @ S / [[9, 9], [9, 9]] + rand(2, 2);"
    [plan] = cuboid.query(f"{start} EXPLAIN ANALYZE FOR i IN 1..9 LOOP {body} END LOOP;")
    assert plan["plans_made"] <= 4


def test_a_loop_is_planned_again_as_shapes_and_densities_change(cuboid, tmp_path):
    shell = cuboid.shell()
    shell.query("""
        SET block_size = 8;
        LET P = rand(64, 64, density => 0.03, seed => 1); LET S = P; LET T = ones(1, 3);
    """)
    p = s = fetch(shell, tmp_path, "dense(P)")
    [plan] = shell.query("""
        EXPLAIN ANALYZE FOR i IN 1..6 LOOP LET S = S @ P + S.T; LET T = vstack(T, T + 1); END LOOP;
    """)
    assert plan["plans_made"] > 6
    for _ in range(6):
        s = s @ p + s.T
    np.testing.assert_allclose(fetch(shell, tmp_path, "dense(S)"), s, rtol=1e-12)
    assert fetch(shell, tmp_path, "T").sum() == 3 * (64 + 6 * 32)


def test_a_cached_plan_gives_each_result_its_own_labels(cuboid, tmp_path):
    for name, ids in ("a", "xy"), ("b", "pq"):
        (tmp_path / f"{name}.csv").write_text(f"id,k,v\n{ids[0]},c,1\n{ids[1]},c,2\n")
    first, second = cuboid.query("""
        CREATE MATRIX a FROM 'a.csv' WITH (layout = 'triplets');
        CREATE MATRIX b FROM 'b.csv' WITH (layout = 'triplets');
        LET X = a;
        FOR i IN 1..2 LOOP LET Y = X * 10; SELECT Y; LET X = b; END LOOP;
    """)
    assert (first.row_labels, second.row_labels) == (["x", "y"], ["p", "q"])


def test_rivals_with_too_many_tasks_get_the_price_that_simulate_gives(cuboid):
    shell = cuboid.shell("--workers", 4, "--threads", 16, "--memory", "200GB", "--gpus", "none")
    [plan] = shell.query("EXPLAIN LET C = rand(100000, 100000) @ rand(100000, 100000);")
    [multiply] = plan["multiplies"]
    rivals = {rival["method"]: rival for rival in multiply["losers"]}
    assert all("estimated" in rival for rival in rivals.values())
    assert rivals["rmm"]["approximate"]
    [table] = cuboid.command(
        "simulate", "--shape", "100000x100000x100000", "--nodes", 4, "--format", "json"
    ).results
    [rmm] = (record for record in table.records if record["method"] == "rmm")
    assert rivals["rmm"]["estimated"]["network_bytes"] == pytest.approx(rmm["traffic_bytes"])

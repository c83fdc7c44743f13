"""`cuboid simulate` against the papers' tables, and against real workers' traffic."""

import csv
import re

import pytest

from tests.harness import METHODS, ROOT, ROUTED_METHODS, SANITIZED

LONG = pytest.mark.skipif(SANITIZED, reason="a sanitizer makes it take minutes")
PAPERS_CLUSTER = "--nodes 9 --tasks-per-node 10 --task-memory 6GB --block 1000 --density 0.5"


def reference(name):
    with (ROOT / "tests/data/papers" / name).open() as file:
        return list(csv.DictReader(file))


def simulate(cuboid, flags):
    outcome = cuboid.command("simulate", "--format", "json", *flags.split())
    assert outcome.status == 0, outcome.stderr
    [table] = outcome.results
    return {record["method"]: record for record in table.records}


def test_distme_finds_the_cheapest_split_of_each_of_the_papers_products(cuboid):
    rows = reference("distme.csv")
    assert len(rows) == 12
    for row in rows:
        m, k, n = (int(row[side]) for side in "mkn")
        found = simulate(cuboid, f"--model distme --shape {m}x{k}x{n} {PAPERS_CLUSTER}")["cuboid"]
        p, q, r = found["P"], found["Q"], found["R"]
        assert (
            found["cost"] == int(row["minimum_cost"]) == q * m * k / 2 + p * k * n / 2 + r * m * n
        )
        assert found["fits"]
        assert p * q * r >= 90


def test_what_does_not_fit_says_why(cuboid):
    found = simulate(cuboid, f"--model distme --shape 70000x70000x70000 {PAPERS_CLUSTER}")
    assert {name: bool(row["fits"]) for name, row in found.items()} == {
        "cuboid": True,
        "bmm": False,
        "cpmm": False,
        "rmm": True,
    }
    # All of C, and a seventieth of A and B.
    assert found["cpmm"]["note"] == "a task needs 39.8 GB of memory, and has 6 GB"


def test_the_manuals_example(cuboid):
    page = (ROOT / "docs/methods.md").read_text()
    command, shown = re.search(r"```sh\ncuboid (.*)\n```\n```text\n([^`]*)```", page).groups()
    assert cuboid.command(*command.split()).stdout == shown


def test_torus_reproduces_the_papers_speedups(cuboid):
    rows = reference("torus.csv")
    assert len(rows) == 152
    answers = {}
    for row in rows:
        n, nodes, ratio = row["n"], row["processors"], row["startup_over_word_time"]
        flags = f"--shape {n}x{n}x{n} --nodes {nodes} --startup {ratio}"
        if flags not in answers:
            answers[flags] = simulate(cuboid, f"--model torus {flags}")
        assert f"{answers[flags][row['method']]['speedup']:.2f}" == row["speedup"], row


def test_predicted_traffic_is_that_of_real_workers(cuboid):
    predicted = simulate(cuboid, "--shape 2048x2048x2048 --nodes 4 --block 256")
    assert list(predicted) == [*METHODS, *ROUTED_METHODS]
    shell = cuboid.shell("--workers", 4, "--threads", 1)
    for method in "bmm", "cpmm", *ROUTED_METHODS:
        [plan] = shell.query(f"""
            SET block_size = 256; SET multiply_method = '{method}';
            EXPLAIN ANALYZE LET C = rand(2048, 2048) @ rand(2048, 2048);
        """)
        assert plan["actual"]["network_bytes"] == pytest.approx(
            predicted[method]["traffic_bytes"], rel=0.001
        ), method


def test_time_follows_the_scarcer_resource(cuboid):
    def seconds(flags):
        return simulate(cuboid, f"--shape 32768x32768x32768 --nodes 16 --latency 0 {flags}")[
            "ring"
        ]["seconds"]

    assert seconds("--gflops 10 --bandwidth 1Tbit") == pytest.approx(
        2 * 32768**3 / 16 / 10e9, rel=0.001
    )
    # Each node receives all of B but its own band.
    for rate in "1Gbit", "1Gbps", "125MB/s", "125MBps", "1.25e8":
        assert seconds(f"--gflops 1e6 --bandwidth {rate}") == pytest.approx(
            8 * 32768**2 * 15 / 16 / 125e6, rel=0.001
        )


def test_a_sparse_matrix_times_a_dense_one(cuboid):
    flags = "--shape 400000x20000x200 --density 0.01,1 --nodes 4 --gflops 10 --bandwidth 1Tbit"
    found = simulate(cuboid, flags)["cuboid"]
    # The ratings stay where they are, and each node gets the others' parts of the factor.
    assert found["traffic_bytes"] == 3 * 8 * 20000 * 200
    assert found["seconds"] == pytest.approx(2 * 80e6 * 200 / 4 / 10e9, rel=0.01)


def test_the_manuals_sizing_is_what_the_simulator_says(cuboid):
    page = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    for nodes in 1, 3, 9:
        row = f"| {nodes} |"
        for m, n, density in (480189, 17770, 0.01178), (1823179, 136736, 0.00288):
            shapes = f"{m}x{n}x200 --density {density},1", f"200x{m}x{n} --density 1,{density}"
            both = [simulate(cuboid, f"--nodes {nodes} --gflops 60 --shape {s}") for s in shapes]
            seconds = sum(each["cuboid"]["seconds"] for each in both)
            traffic = sum(each["cuboid"]["traffic_bytes"] for each in both)
            row += f" {seconds:.2f} s | {traffic / 1e6:.0f} MB |"
        assert row in page


@LONG
def test_ten_thousand_nodes(cuboid):
    found = simulate(cuboid, "--shape 1024000x1024000x1024000 --nodes 10000 --topology torus")
    assert found["cannon"]["traffic_bytes"] == 2 * 99 * 8 * 1024000**2
    arithmetic = 2 * 1024000**3 / 10000 / 100e9
    assert arithmetic < found["cannon"]["seconds"] < 1.1 * arithmetic


@LONG
def test_no_method_is_faster_than_its_traffic_allows(cuboid):
    """Even where only the first rounds are replayed, and on a prime number of nodes."""
    side = 10_000_000
    flags = f"--shape {side}x{side}x{side} --nodes 9973 --task-memory 6GB --bandwidth 1Gbit"
    for method, row in simulate(cuboid, flags).items():
        assert not row["fits"] or row["seconds"] > 0.9 * row["traffic_bytes"] / 9973 / 125e6, method


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--nodes 4", "--shape"),
        ("--shape 10x10x10", "--nodes"),
        ("--shape 10x10 --nodes 4", "three sides"),
        ("--shape 10x10x10 --nodes 0", "whole number"),
        ("--shape 10x10x10 --nodes 4 --density 2", "up to 1"),
        ("--shape 10x10x10 --nodes 4 --density 0.5,", "up to 1"),
        ("--shape 10x10x10 --nodes 4 --bandwidth 10Gb", "10Gbit"),
        ("--shape 10x10x10 --nodes 4 --startup 3", "--model torus"),
        ("--shape 10x20x10 --nodes 4 --model torus", "square"),
        ("--shape 10x10x10 --nodes 1000000", "up to 20000 nodes"),
    ],
)
def test_wrong_flags_are_explained(cuboid, flags, complaint):
    outcome = cuboid.command("simulate", *flags.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert complaint in outcome.message

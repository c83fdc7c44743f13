"""The benchmark covers every operator, believes no wrong answer, and can write its page."""

import re
import sqlite3
import statistics
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.spatial
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bench import cache, large_gnmf, page
from bench.jobs import data
from bench.jobs.report import Row
from bench.jobs.solvers import Solver, open_interface
from bench.jobs.table import JOBS
from bench.jobs.timing import Outcome, race
from bench.operators import report, timing, variants
from bench.operators.answers import Digest
from bench.operators.table import OPERATORS, Operator
from bench.operators.timing import Result
from bench.operators.variants import INTERFACES, Selection
from bench.queries import table as query_table
from bench.queries import timing as query_timing
from bench.queries.table import SMALL as SMALL_QUERIES
from bench.storage import case as storage
from bench.storage import data as storage_data
from bench.storage import lookups, server, sizes
from bench.table import Finding
from tests.harness import ROOT

TIMED = " ".join(row.sql for row in [*OPERATORS, *SMALL_QUERIES])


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
    assert tokens - set(re.findall(r"\.T|[<>=!]+|::|\|\||\w+|\S", TIMED)) == set()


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


TINY = data.Size(users=900, items=600, points=600, few_points=200, nodes=500)


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """A job's tiny inputs, and then its truth."""
    monkeypatch.setattr(cache, "CACHE", tmp_path)

    def of(name):
        recipes = *JOBS[name].inputs.values(), JOBS[name].truth
        return [cache.cached(recipe, TINY) for recipe in recipes if recipe]

    return of


def judge(name, known, right, wrong, expected):
    """`right` has the expected quality, and is better than each of `wrong`."""
    job = JOBS[name]
    best, *others = (job.measure.of(*each, *known, **job.parameters) for each in (right, *wrong))
    assert best == pytest.approx(expected, rel=1e-5, abs=1e-12)
    assert job.measure.is_as_good(best, best)
    assert not job.measure.is_as_good(np.nan, best)
    assert [job.measure.is_as_good(other, best) for other in others] == [False] * len(wrong)


def ranking(scores, ids):
    kept = np.zeros_like(scores)
    np.put_along_axis(kept, ids, np.take_along_axis(scores, ids, axis=1), axis=1)
    return (scipy.sparse.csr_array(kept),)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_an_unfinished_or_negative_nmf_is_worse(inputs):
    [v] = inputs("nmf")
    early, late = (NMF(40, max_iter=iterations, random_state=1) for iterations in (3, 20))
    w, h = late.fit_transform(v), late.components_
    wrong = (early.fit_transform(v), early.components_), (-w, -h)
    judge("nmf", [v], (w, h), wrong, late.reconstruction_err_**2 / 2)


def test_the_implicit_loss_counts_every_cell_and_the_penalty(inputs):
    [v] = inputs("als48")
    liked = v.sign().toarray()
    h = np.linalg.svd(liked, full_matrices=False).Vh[:48]
    w = liked @ h.T
    loss = ((1 + v.toarray()) * (liked - w @ h) ** 2).sum() + 0.01 * ((w**2).sum() + 48)
    judge("als48", [v], (w, h), [(0.9 * w, h), (10 * w, h / 10)], loss)


def test_ratings_are_judged_where_they_were_held_out(inputs):
    training, held = known = inputs("recommender")
    assert (training * held).nnz == 0
    mean = np.full((held.shape[0], 1), held.data.mean()), np.ones((1, held.shape[1]))
    memorized = np.eye(held.shape[0]), training.toarray()
    judge("recommender", known, mean, [memorized], held.data.std())


def test_a_top_ten_with_a_seen_or_lesser_item_is_worse(inputs):
    w, h, seen = known = inputs("top_ten")
    scores = w @ h
    order = np.argsort(np.where(seen.toarray(), np.inf, -scores))
    one_lesser = order[:, :10].copy()
    one_lesser[0, 9] = order[0, 12]
    wrong = [
        ranking(scores, ids) for ids in (one_lesser, np.argsort(-scores)[:, :10], order[:, :9])
    ]
    judge("top_ten", known, ranking(scores, order[:, :10]), wrong, 1)


def test_neighbours_are_other_rows_with_their_distances(inputs):
    [x] = inputs("knn")
    distances = scipy.spatial.distance.cdist(x, x) + 1e-30  # so that a row's own is stored
    order = np.argsort(distances)
    wrong = [ranking(distances, order[:, first : first + 10]) for first in (0, 2)]
    wrong.append(ranking(distances**2, order[:, 1:11]))
    judge("knn", [x], ranking(distances, order[:, 1:11]), wrong, 1)


def test_inertia_depends_on_the_centres_and_the_assignment(inputs):
    [x] = inputs("kmeans")
    fit = KMeans(100, random_state=1).fit(x)
    centers, groups = fit.cluster_centers_, fit.labels_
    wrong = (centers + 0.1, groups), (centers, np.roll(groups, 1)), (x, np.arange(len(x)))
    judge("kmeans", [x], (centers, groups), wrong, fit.inertia_)


@pytest.mark.parametrize("name", ["sparse_pca", "dense_pca"])
def test_a_rough_or_uncentred_pca_is_worse(name, inputs):
    [x], rank = inputs(name), JOBS[name].parameters["rank"]
    cells = x.toarray() if name == "sparse_pca" else x
    exact = PCA(rank, svd_solver="full")
    rough = PCA(rank, svd_solver="randomized", iterated_power=1, random_state=1)
    right, roughly = ((each.fit_transform(cells), each.components_) for each in (exact, rough))
    uncentred = cells @ exact.components_.T, exact.components_
    judge(name, [x], right, [roughly, uncentred], exact.explained_variance_ratio_.sum())


def test_eigenpairs_must_be_the_largest_and_converged(inputs, rng):
    [a] = inputs("eigs")
    values, vectors = np.linalg.eigh(a.toarray())
    order = np.argsort(-abs(values))
    right, lesser = ((values[ids], vectors[:, ids]) for ids in (order[:10], order[1:11]))
    rough = right[0], right[1] + rng.normal(0, 1e-6, right[1].shape)
    judge("eigs", [a], right, [lesser, rough], (right[0] ** 2).sum() / a.nnz)


def test_a_logistic_fit_with_another_penalty_is_worse(inputs):
    x, y = inputs("sparse_logistic")
    fits = [LogisticRegression(C=c, tol=1e-8).fit(x, y.ravel()) for c in (1, 1.1)]
    right, other = ((np.r_[fit.coef_[0], fit.intercept_],) for fit in fits)
    loss = log_loss(y, fits[0].predict_proba(x), normalize=False) + (fits[0].coef_ ** 2).sum() / 2
    judge("sparse_logistic", [x, y], right, [other], loss)


def test_ranks_that_are_not_settled_are_worse(inputs):
    [g] = inputs("pagerank")
    walk = g.toarray() / np.maximum(g.sum(axis=1), 1)[:, None]
    r = np.linalg.solve(np.eye(len(walk)) - 0.85 * walk.T, np.ones(len(walk)))
    r /= r.sum()
    judge("pagerank", [g], (r,), [(r.round(9),), (r * 1.001,)], 0)


def test_one_wrong_node_fails_a_graphs_job(inputs):
    _, components = known = inputs("components")
    assert components.max() > 1
    merged, split = components.clip(min=1), np.r_[-1, components[1:]]
    judge("components", known, (7 - components,), [(merged,), (split,)], 0)

    _, distances = known = inputs("shortest_paths")
    judge("shortest_paths", known, (distances[:, None],), [(np.nan_to_num(distances),)], 0)

    g, _ = known = inputs("triangles")
    triangles = np.diag(np.linalg.matrix_power((g + g.T).sign().toarray(), 3)) / 2
    judge("triangles", known, (triangles,), [(triangles + np.eye(len(triangles))[3],)], 0)


class Known(Solver):
    """A peer that has its answer already."""

    def __init__(self, *answer):
        self._answer = list(answer)

    def solve(self):
        pass

    def answer(self):
        return self._answer

    def close(self):
        pass


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_worse_or_missing_answer_fails_its_row(interface, inputs, tmp_path):
    job, (w, h, seen) = JOBS["top_ten"], inputs("top_ten")
    files = {name: cache.cached_file(recipe, TINY) for name, recipe in job.inputs.items()}
    statements = {
        "right": job.statement,
        "worse": "LET top = topk(W @ H, {k})",
        "missing": "LET top = absent(V)",
    }
    ours = {
        name: partial(open_interface, interface, replace(job, statement=sql), files, tmp_path)
        for name, sql in statements.items()
    }
    best = np.argsort(np.where(seen.toarray(), np.inf, -w @ h))[:, :10]
    outcomes = race(job, [w, h, seen], {"NumPy": Known(*ranking(w @ h, best))}, ours)
    assert (outcomes["right"].fault, outcomes["right"].quality) == ("", 1)
    assert "a worse answer" in outcomes["worse"].fault
    assert "no function named absent" in outcomes["missing"].fault


def test_the_table_of_jobs_is_written_alone_and_shows_misses(tmp_path):
    peers = {"Fast": Outcome(1, 0), "Slow": Outcome(3, 0)}
    ours = {
        "behind": [Outcome(2, 0), Outcome(4, 0), Outcome(2, 0)],
        "wrong": [Outcome(1, 0), Outcome(1, 5, "a worse answer"), Outcome(fault="an error")],
    }
    for name, outcomes in ours.items():
        row = Row.of("triangles", name, peers | dict(zip(INTERFACES, outcomes, strict=True)))
        page.save(name, "One machine", [row], tmp_path)
    copy = tmp_path / "performance.md"
    copy.write_text(page.PAGE.read_text())
    with pytest.raises(SystemExit, match="absent"):
        page.write_jobs([*ours, "absent"], copy, tmp_path)

    page.write_jobs(ours, copy, tmp_path)
    written, jobs = copy.read_text(), re.compile("<!-- bench: jobs.*?<!-- end -->", re.DOTALL)
    assert jobs.sub("", written) == jobs.sub("", page.PAGE.read_text())
    assert "| behind | Fast: 1.00 s | 2.00 s, 0.50× | 4.00 s, **0.25×** |" in written
    assert "| Slow: 3.00 s | 2.00 s, 1.50× | 4.00 s, **0.75×** |" in written
    assert "| 1.00 s, 3.00× | 1.00 s, **worse** | **failed** | | wrong nodes 5 (0) |" in written


def test_the_table_of_storage_is_measured_and_written_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    monkeypatch.setattr(lookups, "USERS", 20)
    monkeypatch.setattr(server, "QUIET_SECONDS", 0.05)
    # The folder of the tests may be in memory, where Linux counts no writes.
    before_the_inserts = iter([0, 0])
    monkeypatch.setattr(server, "written_bytes", lambda _: next(before_the_inserts, 3e5))
    findings = list(storage.run(tmp_path, scale=0.01))
    page.save("storage", "One machine", findings, tmp_path)
    copy = tmp_path / "performance.md"
    copy.write_text(page.PAGE.read_text())
    page.write_alone("storage", copy, tmp_path)

    written, table = copy.read_text(), re.compile("<!-- bench: storage.*?<!-- end -->", re.DOTALL)
    assert table.sub("", written) == table.sub("", page.PAGE.read_text())
    assert "| written, with the merges | 10 kB | ≤ 100 kB |" in written
    assert "| 4 statements | 0 conflicts | none |" in written
    assert all(finding.result in table.search(written)[0] for finding in findings)


def test_a_wrong_look_up_has_no_time(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    monkeypatch.setattr(lookups, "USERS", 20)
    ratings = storage_data.ratings(scale=0.01)
    sizes.store(replace(ratings, rows=np.roll(ratings.rows, 1)), tmp_path / "db")
    with pytest.raises(SystemExit, match="a look-up of"):
        next(lookups.measure(ratings, tmp_path / "db"))


class Median(list):
    step = list.append

    def finalize(self):
        return statistics.median(self)


class Sqlite:
    """In the place of DuckDB, which the tests' environment lacks."""

    name = "SQLite"

    def __init__(self, change=lambda table: table):
        self._database, self._change = sqlite3.connect(":memory:"), change
        self._database.create_aggregate("median", 1, Median)

    def store(self, name, table):
        self._change(table).to_sql(name, self._database, index=False, if_exists="replace")

    def rows(self, statement):
        return self._database.execute(statement).fetchall()

    def close(self):
        self._database.close()


def test_the_queries_agree_with_a_peer_or_have_no_time(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    monkeypatch.setattr(query_timing, "RUNS", 1)
    monkeypatch.setattr(query_timing, "SMALL_RUNS", 1)
    # SQLite has no dates. A month after 31 January 2024 is the 29th.
    undated = "SELECT name || '!', 29 + shelf FROM genres WHERE name LIKE '%E 1%' ORDER BY 1"
    small = [replace(q, their_sql=undated) if "INTERVAL" in q.sql else q for q in SMALL_QUERIES]
    monkeypatch.setattr(query_timing.table, "SMALL", small)
    with closing(Sqlite()) as peer:
        findings = list(query_timing.measure(peer, tmp_path, scale=0.002))
    targets = ["≥ 2×"] * len(query_table.JOINS) + ["≥ 0.5×"] * len(query_table.SCANS)
    targets += ["≤ 2 ms"] * len(query_table.SMALL)
    assert [finding.target for finding in findings] == 2 * targets

    (other := tmp_path / "other").mkdir()
    with closing(Sqlite(lambda table: table[1:])) as peer, pytest.raises(SystemExit, match="gave"):
        next(query_timing.measure(peer, other, 0.002, ["by genre"]))


def test_generated_counts_are_like_real_ones(shared_data):
    def traits(counts):
        """The share of stored cells, of 1s and of large counts, and how the genes are skewed."""
        shares = np.mean(counts.data == 1), np.mean(counts.data > 15)
        genes = np.quantile(counts.sign().mean(axis=0), [0.8, 0.9, 0.99])
        return [counts.nnz / np.prod(counts.shape), *shares, *genes]

    real = scipy.io.mmread(shared_data / "10x/matrix.mtx.gz", spmatrix=False).T.tocsr()
    assert traits(storage_data.molecules(300)) == pytest.approx(traits(real), rel=0.25)


def test_large_gnmf_runs_scaled_down(tmp_path):
    netflix, yahoo_music = large_gnmf.run(tmp_path, scale=0.01)
    assert (netflix.target, yahoo_music.target) == ("≤ 1.2×", "≥ 2×")

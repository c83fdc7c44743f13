"""Every job: its inputs, Cuboid's statement, its peers, its measure of quality and its target."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.jobs import data, quality
from bench.jobs.data import Recipe
from bench.jobs.quality import Measure

# Where there are many local optima, two good solvers end this far apart.
LOCAL_OPTIMA = 1e-3


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    inputs: Mapping[str, Recipe]  # by their names in the statement
    statement: str
    results: str  # the variables that are judged
    # Each is a program of bench/peers/jobs/ and its function. To meet the target is to be that many
    # times as fast as one of them.
    peers: tuple[str, ...]
    target: float | None
    measure: Measure
    # They fill the title and the statement, and go to the peers and the measure.
    parameters: Mapping[str, float] = field(default_factory=dict)
    truth: Recipe | None = None  # an input that only the measure sees
    has_rival: bool = True  # if not, the peer is a baseline whose speed is beside the point


def als(rank: int) -> Job:
    return Job(
        f"als{rank}",
        "implicit ALS, rank {rank}",
        {"V": data.plays},
        "CALL als(V, rank => {rank}, l2 => {l2}, implicit => TRUE) INTO W, H",
        results="W H",
        peers=("implicit.als",),
        target=3,
        measure=Measure("loss", quality.implicit_loss, relative=LOCAL_OPTIMA),
        parameters={"rank": rank, "l2": 0.01},
    )


def pca(kind: str, x: Recipe, rank: int, target: float, tolerance: float) -> Job:
    return Job(
        f"{kind}_pca",
        f"{kind} PCA, {rank} components",
        {"X": x},
        "CALL pca(X, rank => {rank}) INTO scores, components, variance",
        results="scores components",
        peers=("sklearn.pca",),
        target=target,
        measure=Measure(
            "explained variance",
            quality.explained_variance,
            more_is_better=True,
            relative=tolerance,
        ),
        parameters={"rank": rank},
    )


def logistic(kind: str, x: Recipe, y: Recipe) -> Job:
    return Job(
        f"{kind}_logistic",
        f"{kind} logistic regression",
        {"X": x, "y": y},
        "LET b = logistic(X, y, l2 => {l2}, intercept => TRUE)",
        results="b",
        peers=("sklearn.logistic",),
        target=None,
        measure=Measure("loss", quality.log_loss, relative=1e-6),
        parameters={"l2": 1},
    )


_JOBS = [
    Job(
        "nmf",
        "NMF, rank {rank}",
        {"V": data.counts},
        "CALL nmf(V, rank => {rank}) INTO W, H",
        results="W H",
        peers=("sklearn.nmf",),
        target=10,
        measure=Measure("loss", quality.nmf_loss, relative=LOCAL_OPTIMA),
        parameters={"rank": 40},
    ),
    als(48),
    als(128),
    Job(
        "top_ten",
        "every user's top {k}",
        {"W": data.user_factors, "H": data.item_factors, "V": data.plays},
        "LET top = topk(W @ H, {k}, exclude => V)",
        results="top",
        peers=("implicit.recommend",),
        target=2,
        measure=Measure("recall", quality.top_recall, more_is_better=True),
        parameters={"k": 10},
    ),
    Job(
        "recommender",
        "predicting ratings",
        {"V": data.training_ratings},
        "CALL recommender(V) INTO W, H",
        results="W H",
        peers=("scipy.biases",),
        target=None,
        measure=Measure("held-out RMSE", quality.rmse),
        truth=data.held_out_ratings,
        has_rival=False,
    ),
    Job(
        "kmeans",
        "k-means, {k} groups, {iterations} iterations",
        {"X": data.points},
        "CALL kmeans(X, k => {k}, iterations => {iterations}) INTO centers, assignment",
        results="centers assignment",
        peers=("faiss.kmeans",),
        target=1.5,
        measure=Measure("inertia", quality.inertia, relative=LOCAL_OPTIMA),
        parameters={"k": 100, "iterations": 20},
    ),
    Job(
        "knn",
        "every point's {k} nearest neighbours",
        {"X": data.few_points},
        "LET distances = knn(X, k => {k})",
        results="distances",
        peers=("faiss.knn",),
        target=2,
        measure=Measure("recall", quality.neighbour_recall, more_is_better=True),
        parameters={"k": 10},
    ),
    pca("sparse", data.counts, rank=45, target=2.5, tolerance=1e-9),
    pca("dense", data.points, rank=10, target=1, tolerance=1e-8),
    logistic("sparse", data.documents, data.document_classes),
    logistic("dense", data.points, data.point_classes),
    Job(
        "pagerank",
        "PageRank",
        {"G": data.links},
        "LET r = pagerank(G, damping => {damping}, tolerance => {tolerance})",
        results="r",
        peers=("networkit.pagerank", "graphblas.pagerank"),
        target=1,
        measure=Measure("residual", quality.pagerank_residual, absolute=1e-10),
        parameters={"damping": 0.85, "tolerance": 1e-10},
    ),
    Job(
        "components",
        "connected components",
        {"G": data.links},
        "LET component = connected_components(G)",
        results="component",
        peers=("networkit.components", "graphblas.components"),
        target=1,
        measure=Measure("wrong nodes", quality.misplaced_nodes),
        truth=data.true_components,
    ),
    Job(
        "shortest_paths",
        "shortest paths from a node",
        {"G": data.lengths},
        "LET distances = shortest_paths(G, source => {source})",
        results="distances",
        peers=("networkit.shortest_paths", "graphblas.shortest_paths"),
        target=1,
        measure=Measure("wrong nodes", quality.wrong_nodes),
        parameters={"source": data.SOURCE},
        truth=data.true_distances,
    ),
    Job(
        "triangles",
        "every node's triangles",
        {"G": data.links},
        "LET counts = triangles(G)",
        results="counts",
        peers=("networkit.triangles", "graphblas.triangles"),
        target=1,
        measure=Measure("wrong nodes", quality.wrong_nodes),
        truth=data.true_triangles,
    ),
    Job(
        "eigs",
        "a graph's {rank} largest eigenpairs",
        {"A": data.friendships},
        "CALL eigs(A, rank => {rank}, tolerance => {tolerance}) INTO eigenvalues, vectors",
        results="eigenvalues vectors",
        peers=("scipy.eigs",),
        target=1,
        measure=Measure(
            "explained squares", quality.explained_squares, more_is_better=True, relative=1e-11
        ),
        parameters={"rank": 10, "tolerance": 1e-8},
    ),
]
JOBS = {job.name: job for job in _JOBS}

"""The jobs' inputs, and the right answers where there is just one. Each is a function of a size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special
from scipy.sparse import csgraph
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from bench import skewed_ratings
from bench.cache import cached
from bench.skewed_ratings import popularity


@dataclass(frozen=True)
class Size:
    users: int
    items: int
    points: int
    few_points: int
    nodes: int


SIZES = {
    "large": Size(users=100_000, items=20_000, points=450_000, few_points=60_000, nodes=500_000),
    "small": Size(users=15_000, items=5_000, points=60_000, few_points=15_000, nodes=70_000),
}

TOPICS, TOPICS_PER_USER, EVENTS_PER_USER, OFF_TOPIC = 64, 3, 64, 0.15
FACTORS = 48
RATINGS_PER_USER, TASTES, HELD_OUT = 60, 8, 0.1
DIMENSIONS, CLUSTERS = 40, 150
LINKS_PER_NODE, COMMUNITY, LOCAL_LINKS = 13, 200, 0.6
SOURCE = 0

type Matrix = Any  # a NumPy array, or a SciPy one in CSR
type Recipe = Callable[[Size], Matrix]


def _tally(rows: Matrix, cols: Matrix, shape: tuple[int, int]) -> Matrix:
    cells = rows.astype(np.int32), cols.astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(rows)), cells), shape)


def _skewed(count: int, spread: float, rng: np.random.Generator) -> Matrix:
    """Log-normal weights with a mean of 1."""
    return rng.lognormal(-(spread**2) / 2, spread, count)


def counts(size: Size) -> Matrix:
    """Like plays or words. Each user mixes a few topics, and sometimes picks what is popular."""
    rng = np.random.default_rng(1)
    popular = popularity(size.items, offset=size.items / 200, exponent=1, rng=rng)
    topics = popular * rng.gamma(0.08, size=(TOPICS, size.items))
    interests = rng.choice(TOPICS, (size.users, TOPICS_PER_USER), p=popularity(TOPICS, 20, 1, rng))
    activity = 1 + rng.poisson(EVENTS_PER_USER * _skewed(size.users, 0.8, rng))
    users = np.repeat(np.arange(size.users), activity)
    # A user's first interest is the strongest.
    topic = interests[users, (TOPICS_PER_USER * rng.random(len(users)) ** 2).astype(int)]
    topic[rng.random(len(users)) < OFF_TOPIC] = TOPICS
    items = np.empty_like(users)
    for number, weights in enumerate([*topics, popular]):
        [events] = np.nonzero(topic == number)
        items[events] = rng.choice(size.items, len(events), p=weights / weights.sum())
    return _tally(users, items, (size.users, size.items))


def plays(size: Size) -> Matrix:
    return cached(counts, size).astype(np.float32)


def item_factors(size: Size) -> Matrix:
    """Those of a fitted model have uneven lengths, which changes how often a top ten changes."""
    return randomized_svd(cached(plays, size).sign(), FACTORS, n_iter=2, random_state=1)[2].copy()


def user_factors(size: Size) -> Matrix:
    return cached(plays, size).sign() @ cached(item_factors, size).T


def documents(size: Size) -> Matrix:
    """TF-IDF, in rows of length 1."""
    words = cached(counts, size)
    rarity = np.log(size.users / (1 + words.count_nonzero(axis=0)))
    return normalize((words * rarity).tocsr())


def document_classes(size: Size) -> Matrix:
    return _classes(cached(documents, size))


def ratings(size: Size) -> Matrix:
    """From 1 to 5 stars: a mean, two biases, a few tastes and noise."""
    rng = np.random.default_rng(1)
    shape = users, films = size.users // 3, size.items // 3
    rated = skewed_ratings.ratings(skewed_ratings.Size(*shape, users * RATINGS_PER_USER)).tocoo()
    of_user, of_film = (rng.normal(0, 0.45, (count, 1 + TASTES)) for count in (users, films))
    of_user, of_film = of_user[rated.row], of_film[rated.col]
    liking = of_user[:, 0] + of_film[:, 0] + np.vecdot(of_user[:, 1:], of_film[:, 1:])
    rated.data = rng.normal(3.5 + liking, 0.7).round().clip(1, 5)
    return rated.tocsr()


def held_out_ratings(size: Size) -> Matrix:
    held = cached(ratings, size)
    held.data *= np.random.default_rng(2).random(held.nnz) < HELD_OUT
    held.eliminate_zeros()
    return held


def training_ratings(size: Size) -> Matrix:
    return cached(ratings, size) - cached(held_out_ratings, size)


def points(size: Size) -> Matrix:
    """Overlapping clusters of uneven sizes and widths, off the origin, with correlated columns."""
    rng = np.random.default_rng(1)
    centers = rng.normal(0, 0.8, (CLUSTERS, DIMENSIONS))
    widths = rng.uniform(0.6, 1.4, (CLUSTERS, DIMENSIONS))
    cluster = rng.choice(CLUSTERS, size.points, p=popularity(CLUSTERS, 20, 1, rng))
    axes = np.linalg.qr(rng.normal(size=(DIMENSIONS, DIMENSIONS))).Q
    mixing = np.geomspace(2, 0.4, DIMENSIONS)[:, None] * axes
    origin = rng.normal(size=DIMENSIONS)
    return (rng.normal(centers[cluster], widths[cluster]) @ mixing + origin).astype(np.float32)


def few_points(size: Size) -> Matrix:
    return cached(points, size)[: size.few_points]


def point_classes(size: Size) -> Matrix:
    return _classes(cached(points, size))


def _classes(features: Matrix) -> Matrix:
    """A column of 0 and 1, drawn from a logistic model."""
    rng = np.random.default_rng(3)
    odds = features @ rng.normal(size=(features.shape[1], 1))
    chance = scipy.special.expit(3 * (odds - odds.mean()) / odds.std() - 1)
    return (rng.random(chance.shape) < chance).astype(features.dtype)


def links(size: Size) -> Matrix:
    """A directed social graph, with communities, hubs and loners. Ids say nothing of which."""
    rng = np.random.default_rng(1)
    activity = _skewed(size.nodes, 1.3, rng)
    activity[SOURCE] = 1
    sources = np.repeat(np.arange(size.nodes), rng.poisson(LINKS_PER_NODE * activity))
    # Nodes lie along a line, each as long as its fame, and a link points at a place on it.
    ends = np.cumsum(activity * _skewed(size.nodes, 1.3, rng))
    first = sources - sources % COMMUNITY
    bounds = np.r_[0, ends][[first, np.minimum(first + COMMUNITY, size.nodes)]]
    is_local = rng.random(len(sources)) < LOCAL_LINKS
    targets = ends.searchsorted(rng.uniform(*np.where(is_local, bounds, [[0], [ends[-1]]])))
    ids = np.r_[SOURCE, 1 + rng.permutation(size.nodes - 1)]
    sources, targets = ids[sources[sources != targets]], ids[targets[sources != targets]]
    return _tally(sources, targets, (size.nodes, size.nodes)).sign()


def lengths(size: Size) -> Matrix:
    """Whole numbers, so that sums of them are exact."""
    graph = cached(links, size)
    graph.data *= np.random.default_rng(2).integers(1, 101, graph.nnz)
    return graph


def friendships(size: Size) -> Matrix:
    graph = cached(links, size)
    return graph.maximum(graph.T)


def true_components(size: Size) -> Matrix:
    return csgraph.connected_components(cached(links, size), connection="weak")[1]


def true_distances(size: Size) -> Matrix:
    return csgraph.dijkstra(cached(lengths, size), indices=SOURCE)


def true_triangles(size: Size) -> Matrix:
    """Each edge points at its busier end, so that no hub's neighbours are paired."""
    graph = cached(friendships, size)
    order = np.argsort(graph.sum(axis=1))
    up = scipy.sparse.triu(graph[order][:, order], format="csr")
    by_ends, by_middle = (up @ up) * up, (up.T @ up) * up
    return (by_ends.sum(axis=1) + by_ends.sum(axis=0) + by_middle.sum(axis=1))[np.argsort(order)]

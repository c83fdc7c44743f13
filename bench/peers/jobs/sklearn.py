"""scikit-learn, at its defaults."""

from typing import Any

import numpy as np
import sklearn
from sklearn.decomposition import NMF, PCA
from sklearn.linear_model import LogisticRegression

from bench.peers.jobs.work import Work, serve_jobs


def nmf(v: Any, rank: int) -> Work:
    """Coordinate descent from an SVD's start, until its own rule stops it."""
    model = NMF(rank, random_state=1)
    return Work(lambda: (model.fit_transform(v), model.components_))


def pca(x: Any, rank: int) -> Work:
    """It picks ARPACK for a sparse matrix, and the covariance's eigenvectors for a tall one."""
    model = PCA(rank, random_state=1)
    return Work(lambda: (model.fit_transform(x), model.components_))


def logistic(x: Any, y: Any, l2: float) -> Work:
    model = LogisticRegression(C=1 / l2)
    return Work(lambda: model.fit(x, y.ravel()), lambda fit: (np.r_[fit.coef_[0], fit.intercept_],))


serve_jobs(f"scikit-learn {sklearn.__version__}", nmf, pca, logistic)

"""`cuboiddb.sklearn.NMF` gives what scikit-learn's own multiplicative updates give."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import check_estimator

from cuboiddb.sklearn import NMF

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The multiplicative update"
)


@pytest.fixture
def X(rng):
    return rng.random((12, 9)) * (rng.random((12, 9)) < 0.7)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.array, {"tol": 1e-2}),
        (np.array, {"init": "nndsvd", "beta_loss": "kullback-leibler", "tol": 0}),
        (scipy.sparse.csc_array, {"alpha_W": 0.01, "alpha_H": 0.03, "l1_ratio": 0.3}),
        (scipy.sparse.csr_array, {"beta_loss": 1, "alpha_W": 0.01, "tol": 1e-2}),
        (np.array, {"init": "custom"}),
    ],
)
def test_it_agrees_with_scikit_learn(db, rng, X, form, options):
    ours = NMF(3, max_iter=45, connection=db, **options)
    theirs = sklearn.decomposition.NMF(3, max_iter=45, solver="mu", **options)
    start = {"W": rng.random((12, 3)), "H": rng.random((3, 9))} if ours.init == "custom" else {}
    W = ours.fit_transform(form(X), **start)
    assert_allclose(W, theirs.fit_transform(form(X), **start), atol=1e-6)
    assert_allclose(ours.components_, theirs.components_, atol=1e-6)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_)
    assert_allclose(ours.transform(form(X[:5])), theirs.transform(form(X[:5])), atol=1e-6)
    assert_allclose(ours.inverse_transform(W), theirs.inverse_transform(W), atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"init": "nndsvda", "alpha_W": 0.01, "alpha_H": 0.03}])
def test_coordinate_descent_ends_where_scikit_learns_does(db, X, options):
    ours = NMF(2, solver="cd", tol=1e-8, random_state=0, connection=db, **options)
    theirs = sklearn.decomposition.NMF(2, tol=1e-10, max_iter=5000, **options)
    fitted = ours.inverse_transform(ours.fit_transform(X))
    assert_allclose(fitted, theirs.inverse_transform(theirs.fit_transform(X)), atol=1e-3)
    assert_allclose(ours.inverse_transform(ours.transform(X)), fitted, atol=1e-3)
    assert ours.n_iter_ < theirs.n_iter_


def test_the_librarys_notices_are_not_shown(db, X, monkeypatch):
    notices = []
    monkeypatch.setattr(db, "on_notice", notices.append)
    NMF(2, max_iter=20, connection=db).fit(X)
    db.execute("RAISE NOTICE 'mine'")
    assert notices == ["mine"]


def test_scikit_learns_own_checks():
    """With this few iterations, those that need convergence fail for scikit-learn's solver too."""

    def failures(estimator):
        results = check_estimator(estimator, on_fail=None, on_skip=None)
        assert len(results) > 40
        return {result["check_name"] for result in results if result["status"] == "failed"}

    need_convergence = {"check_transformer_general", "check_transformer_data_not_an_array"}
    assert failures(sklearn.decomposition.NMF(2, max_iter=3, solver="mu")) == need_convergence
    assert failures(NMF(2, max_iter=3)) == need_convergence


def test_a_handle_is_fitted_where_it_is_and_its_copies_are_freed(db, X):
    V = db.let("V", pd.DataFrame(X, columns=list("abcdefghi")))
    model = NMF(2, max_iter=5).fit(V * V)
    expected = sklearn.decomposition.NMF(2, max_iter=5, solver="mu").fit(X * X)
    assert_allclose(model.components_, expected.components_, atol=1e-6)
    assert_allclose(model.transform(V[:4]), expected.transform(X[:4]), atol=1e-6)
    with pytest.raises(ValueError, match="expecting 9 features"):
        model.transform(V.T)
    with pytest.raises(Exception, match="not negative"):
        model.fit(-V)
    assert db.query("SELECT _cuboiddb_X, _cuboiddb_W").rows == [(None, None)]


def test_a_handles_columns_must_be_those_that_were_fitted(db, X):
    frame = pd.DataFrame(X, columns=list("abcdefghi"))
    V, shuffled = db.let("V", frame), db.let("shuffled", frame.iloc[:, ::-1])
    for data in frame, V:
        model = NMF(2, solver="mu", max_iter=5, connection=db).fit(data)
        for other in shuffled, frame.iloc[:, ::-1]:
            with pytest.raises(ValueError, match="feature names"):
                model.transform(other)
        ordered = shuffled.loc[:, model.feature_names_in_]
        assert_allclose(model.transform(ordered), model.transform(frame))
    assert not hasattr(model.fit(db.matrix(X)), "feature_names_in_")


def test_a_random_start_follows_the_seed(db, X):
    first, again, other = (
        NMF(2, init="random", max_iter=1, random_state=seed, connection=db).fit(X).components_
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_clones_share_the_connection_and_pickles_use_a_private_server(db, X):
    pipeline = clone(make_pipeline(MaxAbsScaler(), NMF(2, max_iter=5, connection=db)))
    assert pipeline[-1].connection is db
    with pytest.warns(ConvergenceWarning):
        pipeline.set_output(transform="pandas").fit(X)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert (restored[-1].connection, pipeline[-1].connection) == (None, db)
    assert list(restored.transform(X).columns) == ["nmf0", "nmf1"]
    assert_allclose(restored.transform(X), pipeline.transform(X))


def test_an_address_is_a_connection_too(cuboid, X):
    server = cuboid.server("db", "--threads", 1)
    model = NMF(2, max_iter=1, connection=server.address).fit(X)
    assert model.components_.shape == (2, 9)
    server.kill()
    with pytest.raises(ConnectionError):
        model.transform(X)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": 10, "init": "nndsvd"},
        {"init": "nndsvdar"},
        {"init": "custom"},
        {"solver": "pg"},
        {"beta_loss": "itakura-saito"},
        {"l1_ratio": 2},
    ],
)
def test_wrong_parameters(db, X, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NMF(connection=db, **options).fit(X)

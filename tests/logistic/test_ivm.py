import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from endotrace.logistic.ivm import ImportVectorMachine

X, Y = make_moons(50, noise=0.25, random_state=0)


def best_fit(vectors, ridge, X=X, y=Y):
    """The penalised log-likelihood per sample, and the logits, by scikit-learn's solver."""
    basis = np.column_stack([np.ones(len(X)), rbf_kernel(X, vectors, gamma=1)])
    model = LogisticRegression(C=1 / ridge, fit_intercept=False, solver="newton-cholesky", tol=1e-9)
    logit = model.fit(basis, y).decision_function(basis)
    value = y @ logit - np.logaddexp(0, logit).sum() - ridge / 2 * np.square(model.coef_).sum()
    return value / len(X), logit


def exhaustive_search(count, ridge):
    """Section 2 as printed: refit for every candidate, and keep the best."""
    chosen, values = [], []
    for _ in range(count):
        fits = {k: best_fit(X[[*chosen, k]], ridge)[0] for k in range(len(X)) if k not in chosen}
        chosen.append(max(fits, key=fits.get))
        values.append(fits[chosen[-1]])
    return chosen, values


def test_it_does_as_well_as_the_exhaustive_greedy_search():
    chosen, values = exhaustive_search(5, ridge=0.3)
    machine = ImportVectorMachine(ridge=0.3, max_vectors=5, tol=0, candidates=None).fit(X, Y)
    assert machine.import_indices_.tolist() == chosen
    assert_allclose(machine.log_likelihoods_[1:], values, atol=2e-4)


@pytest.mark.parametrize("count", [50, 8000])
def test_the_weights_are_the_best_for_the_chosen_vectors(count):
    X, y = make_moons(count, noise=0.25, random_state=0)
    machine = ImportVectorMachine(max_vectors=8, candidates=10, random_state=0).fit(X, y)
    expected = best_fit(X[machine.import_indices_], machine.ridge, X, y)[1]
    assert_allclose(machine.decision_function(X), expected, atol=0.01)


def test_it_stops_at_the_first_gain_below_the_threshold():
    machine = ImportVectorMachine(tol=0.005, candidates=None).fit(X, Y)
    gains = np.diff(machine.log_likelihoods_)
    assert gains[:-1].min() >= 0.005 > gains[-1] > 0
    assert 2 < len(machine.import_indices_) < 20


def test_the_input_gradient_matches_finite_differences():
    machine = ImportVectorMachine(random_state=0).fit(X, Y)
    f = machine.decision_function
    expected = [(f(X + step) - f(X - step)) / 2e-5 for step in 1e-5 * np.eye(2)]
    assert_allclose(machine.decision_gradient(X).T, expected, atol=1e-5)


def test_moved_vectors_fit_better_and_rest_where_no_nudge_helps():
    options = {"ridge": 0.3, "max_vectors": 3, "random_state": 0}
    unmoved, moved = (ImportVectorMachine(**options, move_steps=n).fit(X, Y) for n in (0, 100))
    vectors, reached = moved.expansion_.vectors, moved.log_likelihoods_[-1]
    assert reached > unmoved.log_likelihoods_[-1] + 0.005
    assert reached == pytest.approx(best_fit(vectors, 0.3)[0], abs=1e-6)
    nudges = 0.1 * np.vstack([np.eye(6), -np.eye(6)]).reshape(-1, 3, 2)
    assert all(best_fit(vectors + nudge, 0.3)[0] < reached for nudge in nudges)


@pytest.mark.parametrize("bad", [{"gamma": 0}, {"ridge": -1}, {"candidates": 0}])
def test_bad_parameters_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ImportVectorMachine(**bad).fit(X, Y)


@parametrize_with_checks([ImportVectorMachine(max_vectors=10)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)

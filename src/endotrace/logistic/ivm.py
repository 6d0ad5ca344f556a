"""The import vector machine (section 2), as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from endotrace.logistic.kernel import KernelExpansion, gaussian_kernel

_PATIENCE = 5
"""Gains are averaged over this many vectors, since one draw of candidates may be poor."""
_NEWTON_STEPS = 50


class ImportVectorMachine(ClassifierMixin, BaseEstimator):
    """Two-class kernel logistic regression on a few training samples, chosen greedily.

    The paper refits the weights for every candidate. As Zhu and Hastie propose, this ranks the
    candidates by the gain of one Newton step, and refits only for the winner.

    Parameters
    ----------
    gamma : 1 / 2σ² of the Gaussian kernel.
    ridge : the log-likelihood is penalised by ridge / 2 times the squared weights and bias.
    max_vectors : the most import vectors.
    tol : stop when a further vector gains less penalised log-likelihood per sample than this.
    candidates : samples tried for each vector, drawn mostly among those fitted badly; None for all.
    random_state : seeds that draw.

    Attributes
    ----------
    expansion_ : f, the log-odds of `classes_[1]`, as arrays that need no scikit-learn.
    import_indices_ : the rows of X that became import vectors, in the order chosen.
    log_likelihoods_ : the penalised log-likelihood per sample with 0, 1, 2... vectors.
    """

    def __init__(
        self,
        *,
        gamma: float = 1.0,
        ridge: float = 0.01,
        max_vectors: int = 100,
        tol: float = 1e-4,
        candidates: int | None = 32,
        random_state: Any = None,
    ) -> None:
        self.gamma = gamma
        self.ridge = ridge
        self.max_vectors = max_vectors
        self.tol = tol
        self.candidates = candidates
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, labels = self._validated(X, y)
        random = check_random_state(self.random_state)
        most = min(self.max_vectors, len(X))
        regression = _GrowingRegression(labels, most, self.ridge)
        chosen: list[int] = []
        history = [regression.value]
        while len(chosen) < most and not self._levelled_off(history, len(X)):
            pool = self._pool(regression.residual, chosen, random)
            chosen.append(pool[regression.add_best(gaussian_kernel(X[pool], X, self.gamma))])
            history.append(regression.value)
        regression.refit(tolerance=1e-9)
        history[-1] = regression.value

        bias, weights = regression.weights[0], regression.weights[1:]
        self.import_indices_ = np.array(chosen)
        self.log_likelihoods_ = np.array(history) / len(X)
        self.expansion_ = KernelExpansion(X[chosen], weights, np.array(bias), float(self.gamma))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """f(x) of eq. 1."""
        check_is_fitted(self)
        return self.expansion_(validate_data(self, X, reset=False))

    def decision_gradient(self, X: Any) -> np.ndarray:
        """(sample, feature): the analytic gradient of f in its input."""
        check_is_fitted(self)
        return self.expansion_.gradient(validate_data(self, X, reset=False))

    def predict_proba(self, X: Any) -> np.ndarray:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _validated(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        check_scalar(self.gamma, "gamma", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.ridge, "ridge", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.max_vectors, "max_vectors", Integral, min_val=1)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if self.candidates is not None:
            check_scalar(self.candidates, "candidates", Integral, min_val=1)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            raise ValueError(f"Only binary classification is supported. y has {count} class(es).")
        return X, labels

    def _levelled_off(self, history: list[float], samples: int) -> bool:
        span = 1 if self.candidates is None else _PATIENCE
        return len(history) > span and history[-1] - history[-1 - span] < self.tol * samples * span

    def _pool(self, residual: np.ndarray, chosen: list[int], random: Any) -> np.ndarray:
        free = np.delete(np.arange(len(residual)), chosen)
        if self.candidates is None or self.candidates >= len(free):
            return free
        odds = np.abs(residual[free]) + 0.02
        return random.choice(free, self.candidates, replace=False, p=odds / odds.sum())


class _GrowingRegression:
    """Ridge logistic regression that starts from a bias and gains one basis function at a time."""

    def __init__(self, labels: np.ndarray, most: int, ridge: float) -> None:
        self.labels, self.ridge = labels.astype(float), ridge
        self._rows = np.ones((most + 1, len(labels)))
        self.weights, self.value = np.zeros(1), -np.inf
        self._advance(np.zeros(1))
        self.refit(tolerance=1e-9)

    @property
    def basis(self) -> np.ndarray:
        return self._rows[: len(self.weights)]

    def add_best(self, candidates: np.ndarray) -> int:
        """Add the row of `candidates` that promises the most, and return its index."""
        rooted = candidates * self._root_curvature
        cross = self._rooted_basis @ rooted.T
        solved = np.linalg.solve(self._hessian, np.column_stack([cross, self._gradient]))
        shifts, own_step = solved[:, :-1], solved[:, -1]
        # What each candidate adds once the present basis has done all that it can.
        slopes = candidates @ self.residual - own_step @ cross
        curvatures = np.einsum("ij,ij->i", rooted, rooted) - (cross * shifts).sum(axis=0)
        curvatures = np.maximum(curvatures, 0) + self.ridge
        best = int(np.argmax(slopes**2 / curvatures))

        weight = slopes[best] / curvatures[best]
        self._rows[len(self.weights)] = candidates[best]
        self.weights = np.append(self.weights, 0)
        self._advance(np.append(own_step - weight * shifts[:, best], weight))
        self.refit(tolerance=1e-4)
        return best

    def refit(self, tolerance: float) -> None:
        """Take Newton steps until one promises less than `tolerance` per sample."""
        for _ in range(_NEWTON_STEPS):
            step = np.linalg.solve(self._hessian, self._gradient)
            if step @ self._gradient < 2 * tolerance * len(self.labels):
                break
            self._advance(step)

    def _advance(self, step: np.ndarray) -> None:
        """Move by `step`, halved until the objective does not fall, and renew the derivatives."""
        for share in [*0.5 ** np.arange(20), 0]:
            weights = self.weights + share * step
            logit = weights @ self.basis
            value = self.labels @ logit - np.logaddexp(0, logit).sum()
            value -= self.ridge / 2 * weights @ weights
            if value >= self.value:
                break
        self.weights, self.value = weights, value
        probability = expit(logit)
        self.residual = self.labels - probability
        self._root_curvature = np.sqrt(probability * (1 - probability))
        self._rooted_basis = self.basis * self._root_curvature
        self._gradient = self.basis @ self.residual - self.ridge * weights
        self._hessian = self._rooted_basis @ self._rooted_basis.T
        self._hessian += self.ridge * np.eye(len(weights))

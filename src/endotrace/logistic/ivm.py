"""The import vector machine (section 2), as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from endotrace.logistic.growing_regression import GrowingRegression
from endotrace.logistic.moving_vectors import moved_vectors
from endotrace.template.kernel import KernelExpansion

_PATIENCE = 5
"""Gains are averaged over this many vectors, since one draw of candidates may be poor."""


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
    move_steps : beyond the paper, move the chosen vectors off their samples by this many steps of
        L-BFGS. It takes longer, and fits better with as many vectors.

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
        candidates: int | None = 48,
        random_state: Any = None,
        move_steps: int = 0,
    ) -> None:
        self.gamma = gamma
        self.ridge = ridge
        self.max_vectors = max_vectors
        self.tol = tol
        self.candidates = candidates
        self.random_state = random_state
        self.move_steps = move_steps

    def fit(self, X: Any, y: Any) -> Self:
        X, labels = self._validated(X, y)
        random = check_random_state(self.random_state)
        most = min(self.max_vectors, len(X))
        regression = GrowingRegression(X, labels, self.gamma, self.ridge, most)
        chosen: list[int] = []
        history = [regression.value]
        while len(chosen) < most and not self._levelled_off(history, len(X)):
            pool = self._pool(regression.residual, chosen, random)
            chosen.append(regression.add_best(pool))
            history.append(regression.value)
        vectors = X[chosen]
        if self.move_steps:
            vectors = moved_vectors(regression, vectors, self.gamma, self.move_steps)
        regression.refit(tolerance=1e-9)
        history[-1] = regression.value

        bias, weights = regression.weights[0], regression.weights[1:]
        self.import_indices_ = np.array(chosen)
        self.log_likelihoods_ = np.array(history) / len(X)
        self.expansion_ = KernelExpansion(vectors, weights, np.array(bias), float(self.gamma))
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
        check_scalar(self.move_steps, "move_steps", Integral, min_val=0)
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

"""The IVM's inner loop: a kernel logistic regression that gains one import vector at a time."""

import numpy as np
from scipy.special import expit

from endotrace.template.kernel import gaussian_kernel, softplus

_NEWTON_STEPS = 50
_CURVATURE_SAMPLES = 3000
"""The Hessian is estimated from at most this many samples. Gradients and values use them all."""


class GrowingRegression:
    """Maximises the log-likelihood less ridge / 2 times the squared weights (a bias first)."""

    def __init__(
        self, samples: np.ndarray, labels: np.ndarray, gamma: float, ridge: float, most: int
    ) -> None:
        self._labels, self._gamma, self._ridge = labels.astype(float), gamma, ridge
        self._centre = samples.mean(axis=0)
        self._samples = samples - self._centre
        self._rows = np.ones((most + 1, len(labels)))
        # The product of these two is the kernel's exponent, in single precision for screening.
        scaled = self._samples * np.sqrt(2 * gamma)
        halves, ones = np.square(scaled).sum(axis=1) / 2, np.ones(len(labels))
        self._left = np.column_stack([scaled, -halves, ones]).astype(np.float32)
        self._right = np.vstack([scaled.T, ones, -halves]).astype(np.float32)
        self.weights, self.value = np.zeros(1), -np.inf
        self._advance(np.zeros(1))
        self.refit(tolerance=1e-9)

    def add_best(self, pool: np.ndarray) -> int:
        """Import the sample of `pool` whose Newton step promises the most, and return it."""
        exponent = self._left[pool] @ self._right
        candidates = np.exp(np.clip(exponent, -40, 0, out=exponent), out=exponent)
        rooted = candidates.take(self._kept, axis=1) * self._root_curvature
        cross = self._rooted_basis @ rooted.T
        solved = np.linalg.solve(self._hessian, np.column_stack([cross, self._gradient]))
        shifts, own_step = solved[:, :-1], solved[:, -1]
        # What each candidate adds once the present basis has done all that it can.
        slopes = candidates @ self.residual.astype(np.float32) - own_step @ cross
        curvatures = np.einsum("ij,ij->i", rooted, rooted) - (cross * shifts).sum(axis=0)
        curvatures = np.maximum(curvatures, 0) + self._ridge
        best = np.argmax(slopes**2 / curvatures)

        weight, vector = slopes[best] / curvatures[best], self._samples[[pool[best]]]
        self._rows[len(self.weights)] = gaussian_kernel(vector, self._samples, self._gamma)
        self.weights = np.append(self.weights, 0)
        self._advance(np.append(own_step - weight * shifts[:, best], weight))
        self.refit(tolerance=1e-4)
        return int(pool[best])

    def move_to(self, vectors: np.ndarray) -> np.ndarray:
        """Put the import vectors elsewhere and refit; returns the objective's gradient in them."""
        vectors, kernels = vectors - self._centre, self._rows[1 : len(self.weights)]
        kernels[:] = gaussian_kernel(vectors, self._samples, self._gamma)
        # Large weights that cancelled before the move may now be worse than none, so the
        # search starts from none and takes as much of them as helps.
        previous, self.weights = self.weights, np.zeros_like(self.weights)
        self.value = -len(self._labels) * np.log(2)
        self._advance(previous)
        self.refit(tolerance=1e-6)
        pulls = kernels @ (self.residual[:, None] * self._samples)
        pulls -= (kernels @ self.residual)[:, None] * vectors
        return 2 * self._gamma * self.weights[1:, None] * pulls

    def refit(self, tolerance: float) -> None:
        """Take Newton steps until one promises less than `tolerance` per sample."""
        for _ in range(_NEWTON_STEPS):
            step = np.linalg.solve(self._hessian, self._gradient)
            if step @ self._gradient < 2 * tolerance * len(self._labels):
                break
            self._advance(step)

    def _advance(self, step: np.ndarray) -> None:
        """Move by `step`, halved until the objective does not fall, and renew the derivatives."""
        basis = self._rows[: len(step)]
        for share in [*0.5 ** np.arange(20), 0]:
            weights = self.weights + share * step
            logit = weights @ basis
            value = self._labels @ logit - softplus(logit).sum()
            value -= self._ridge / 2 * weights @ weights
            if value >= self.value:
                break
        self.weights, self.value = weights, value
        probability = expit(logit)
        self.residual = self._labels - probability
        self._gradient = basis @ self.residual - self._ridge * weights
        self._kept, curvature = _thinned(probability * (1 - probability), self.residual)
        self._root_curvature = np.sqrt(curvature)
        self._rooted_basis = basis.take(self._kept, axis=1) * self._root_curvature
        self._hessian = self._rooted_basis @ self._rooted_basis.T
        self._hessian += self._ridge * np.eye(len(weights))


def _thinned(curvature: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A systematic sample that favours uncertain and misfitted rows, reweighted to be unbiased."""
    if len(curvature) <= _CURVATURE_SAMPLES:
        return np.arange(len(curvature)), curvature
    odds = np.sqrt(np.abs(residual)) + 1e-3
    chances = np.minimum(odds * _CURVATURE_SAMPLES / odds.sum(), 1)
    kept = np.flatnonzero(np.diff(np.floor(chances.cumsum()), prepend=0))
    return kept, curvature[kept] / chances[kept]

"""Sums of Gaussian kernels (eq. 1): what the IVM and the SVRs learn, as plain arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_BLOCK = 4096
_LOWEST_EXPONENT = -100.0
"""Keeps products of kernels clear of denormal numbers, which are many times slower."""


def gaussian_kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """(first, second): exp(−γ‖x − x′‖²) between the rows of two arrays, in double precision."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    exponent = (2 * gamma * first) @ second.T
    exponent -= gamma * np.einsum("ij,ij->i", first, first)[:, None]
    exponent -= gamma * np.einsum("ij,ij->i", second, second)
    return np.exp(np.clip(exponent, _LOWEST_EXPONENT, 0, out=exponent), out=exponent)


def softplus(logit: np.ndarray) -> np.ndarray:
    """log(1 + exp f), without overflow and faster than `np.logaddexp`."""
    return np.maximum(logit, 0) + np.log(1 + np.exp(-np.abs(logit)))


@dataclass(frozen=True, eq=False)
class KernelExpansion:
    """f(x) = bias + Σ weightᵢ K(vectorᵢ, x)."""

    vectors: np.ndarray
    """(vector, feature)."""
    weights: np.ndarray
    """(vector,), or (vector, output) for several functions at once."""
    bias: np.ndarray
    gamma: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """f at the rows of `points`."""
        blocks = [kernel @ self.weights for _, kernel in self._kernels(points)]
        return self.bias + np.concatenate(blocks)

    def gradient(self, points: np.ndarray) -> np.ndarray:
        """(point, feature): ∂f/∂x = 2γ Σ weightᵢ K(vectorᵢ, x) (vectorᵢ − x), for one output."""
        moments = self.weights[:, None] * self.vectors
        blocks = [k @ moments - (k @ self.weights)[:, None] * x for x, k in self._kernels(points)]
        return 2 * self.gamma * np.concatenate(blocks)

    def _kernels(self, points: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for first in range(0, len(points), _BLOCK):
            block = points[first : first + _BLOCK]
            yield block, gaussian_kernel(block, self.vectors, self.gamma)

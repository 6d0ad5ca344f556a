"""f and its gradient over an extended image, in one compiled single-precision loop."""

import numpy as np

from endotrace.compiled import compiled
from endotrace.template.kernel import KernelExpansion

_FEATURES = 6
_BLOCK = 256
"""Pixels worked on together: their features and sums fit the processor's first cache."""


def logit_and_gradient(f: KernelExpansion, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """f (pixel,) and ∂f/∂x (6, pixel) at (6, pixel) `features`."""
    if len(features) != _FEATURES or f.vectors.shape[1] != _FEATURES:
        raise ValueError(f"the fused kernel takes exactly {_FEATURES} features")
    # In these units the kernel is 2 to the power of minus the squared distance.
    unit = np.float32(np.sqrt(f.gamma / np.log(2)))
    sums = _sums(
        np.ascontiguousarray(features, np.float32),
        np.ascontiguousarray(f.vectors * unit, np.float32),
        np.ascontiguousarray(f.weights, np.float32),
        unit,
    )
    sums[0] += f.bias
    sums[1:] *= np.float32(2 * f.gamma / unit)
    return sums[0], sums[1:]


@compiled(fastmath=True, inline="always")
def _half_to_the(power: np.float32) -> np.float32:
    """2^−power to 2 parts in 10⁷, by arithmetic that the compiler can vectorise.

    The clamp keeps the sums clear of denormal numbers.
    """
    power = min(power, np.float32(60))
    whole = np.int32(power)
    x = power - np.float32(whole)
    series = np.float32(-9.4755e-4) * x + np.float32(9.21087e-3)
    series = series * x + np.float32(-5.529897e-2)
    series = series * x + np.float32(2.401795e-1)
    series = series * x + np.float32(-6.931432e-1)
    series = series * x + np.float32(9.9999994e-1)
    return series * np.int32((127 - whole) << 23).view(np.float32)


@compiled(fastmath=True, inline="always")
def _gaps(vector: tuple, work: np.ndarray, k: int) -> tuple:
    """From the block's pixel `k` to `vector`."""
    return (
        vector[0] - work[k],
        vector[1] - work[k + _BLOCK],
        vector[2] - work[k + 2 * _BLOCK],
        vector[3] - work[k + 3 * _BLOCK],
        vector[4] - work[k + 4 * _BLOCK],
        vector[5] - work[k + 5 * _BLOCK],
    )


@compiled(fastmath=True)
def _sums(
    features: np.ndarray, vectors: np.ndarray, weights: np.ndarray, unit: np.float32
) -> np.ndarray:
    """(7, pixel): Σ weight·K, and Σ weight·K·(vector − x) for each feature."""
    count = features.shape[1]
    sums = np.empty((1 + _FEATURES, count), np.float32)
    # The rows are 6 features, 7 sums and the kernel. One array with constant offsets lets the
    # compiler see that they do not overlap.
    work = np.zeros(14 * _BLOCK, np.float32)
    rows = work.reshape(14, _BLOCK)
    for first in range(0, count, _BLOCK):
        size = min(_BLOCK, count - first)
        for row in range(_FEATURES):
            source, target = features[row, first : first + size], rows[row]
            for k in range(size):
                target[k] = unit * source[k]
        work[_FEATURES * _BLOCK :] = 0
        for index in range(len(weights)):
            v, weight = vectors[index], weights[index]
            vector = (v[0], v[1], v[2], v[3], v[4], v[5])
            # Three short loops keep their values in registers, which one long loop does not.
            for k in range(_BLOCK):
                d0, d1, d2, d3, d4, d5 = _gaps(vector, work, k)
                work[k + 13 * _BLOCK] = d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4 + d5 * d5
            for k in range(_BLOCK):
                work[k + 13 * _BLOCK] = _half_to_the(work[k + 13 * _BLOCK])
            for k in range(_BLOCK):
                d0, d1, d2, d3, d4, d5 = _gaps(vector, work, k)
                term = weight * work[k + 13 * _BLOCK]
                work[k + 6 * _BLOCK] += term
                work[k + 7 * _BLOCK] += term * d0
                work[k + 8 * _BLOCK] += term * d1
                work[k + 9 * _BLOCK] += term * d2
                work[k + 10 * _BLOCK] += term * d3
                work[k + 11 * _BLOCK] += term * d4
                work[k + 12 * _BLOCK] += term * d5
        for row in range(1 + _FEATURES):
            source, target = rows[_FEATURES + row], sums[row, first : first + size]
            for k in range(size):
                target[k] = source[k]
    return sums

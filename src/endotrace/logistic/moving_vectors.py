"""Refining an IVM by letting its import vectors leave the training samples."""

import numpy as np
from scipy.optimize import minimize

from endotrace.logistic.growing_regression import GrowingRegression


def moved_vectors(
    regression: GrowingRegression, vectors: np.ndarray, gamma: float, steps: int
) -> np.ndarray:
    """The vectors after `steps` of L-BFGS on `regression`'s objective, which is left fitted there.

    The weights are refitted at each position, so they drop out of the gradient.
    """
    width, samples = gamma**-0.5, len(regression.residual)

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        slope = regression.move_to(width * position.reshape(vectors.shape))
        return -regression.value / samples, -width * slope.ravel() / samples

    start = vectors.ravel() / width
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
    loss(found)
    return width * found.reshape(vectors.shape)

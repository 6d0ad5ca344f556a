"""Support vector regression, learned by scikit-learn and kept as arrays."""

import numpy as np

from endotrace.settings.paper import EstimatorSettings
from endotrace.template.kernel import KernelExpansion, gaussian_kernel

_FOLDS = 4


def fit_svr(
    inputs: np.ndarray, targets: np.ndarray, settings: EstimatorSettings
) -> KernelExpansion:
    """One regression for each column of `targets`, standardised, on one Gaussian kernel.

    The paper's γ presumes its units, so the kernel's width follows the spread of the inputs.
    """
    # Loading a model imports this module, and must not need scikit-learn.
    from sklearn.svm import SVR

    gamma = 1 / (settings.kernel_width * 2 * inputs.var(axis=0).sum() + 1e-9)
    kernel = gaussian_kernel(inputs, inputs, gamma)
    weights, bias = np.zeros(targets.shape), targets.mean(axis=0)
    for k, target in enumerate(targets.T):
        if spread := target.std():
            svr = SVR(kernel="precomputed", C=settings.penalty, tol=0.01)
            svr.fit(kernel, (target - bias[k]) / spread)
            weights[svr.support_, k] = spread * svr.dual_coef_[0]
            bias[k] += spread * svr.intercept_[0]
    return KernelExpansion(inputs.astype(np.float32), weights, bias, float(gamma))


def held_out_predictions(
    inputs: np.ndarray, targets: np.ndarray, subjects: np.ndarray, settings: EstimatorSettings
) -> np.ndarray:
    """Each row as predicted by regressions that never saw its subject."""
    folds = np.unique(subjects, return_inverse=True)[1] % _FOLDS
    predictions = np.empty(targets.shape)
    for fold in np.unique(folds):
        held = folds == fold
        predictions[held] = fit_svr(inputs[~held], targets[~held], settings)(inputs[held])
    return predictions

"""A cascade of ridge regressions, each correcting the contour that the one before it left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from endotrace.cascade.augmentation import Copies
from endotrace.cascade.contours import complex_normal, shaken, similarity
from endotrace.cascade.filters import Pyramid
from endotrace.cascade.shape import Shape
from endotrace.cascade.steps import Patch, Problem, changes_of, features, patch_of
from endotrace.settings.path import CascadeSettings

START_ERROR_RADII = 0.5
_JITTER_DECAY = 0.8


@dataclass(frozen=True, eq=False)
class Step:
    patch: Patch
    changes: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    def corrected(self, contours: np.ndarray, seen: np.ndarray, template: np.ndarray) -> np.ndarray:
        amounts = (seen @ self.weights + self.bias).view(np.complex64)
        return contours + similarity(template, contours) * (amounts @ self.changes.T)


def fit_cascade(
    copies: Copies,
    shape: Shape,
    problems: Sequence[Problem],
    settings: CascadeSettings,
    random: np.random.Generator,
) -> list[Step]:
    template, radius = shape.template, shape.radius
    images = copies.images * settings.starts_per_copy
    truths = np.tile(copies.contours, (settings.starts_per_copy, 1))
    count = len(truths)
    misses = complex_normal(random, count, 1) * random.uniform(0.3, 1.2, (count, 1))
    contours = truths.mean(axis=1, keepdims=True) + START_ERROR_RADII * radius * misses
    contours = contours + template * np.exp(0.1 * complex_normal(random, count, 1))
    steps = []
    for index, problem in enumerate(problems):
        patch, changes = patch_of(problem, shape), changes_of(problem, template)
        seen = features(patch, images, contours, template)
        wanted = (truths - contours) / similarity(template, contours) @ changes.conj()
        targets = wanted.astype(np.complex64).view(np.float32)
        steps.append(Step(patch, changes, *_ridge(seen, targets, settings.ridge)))
        # A step fits its own subjects better than new ones, so the next is given fresh errors.
        error = settings.jitter * _JITTER_DECAY**index
        contours = steps[-1].corrected(contours, seen, template)
        contours = shaken(contours, error, radius, random, bend=bool(problem.harmonics))
    return steps


def run_cascade(
    steps: Sequence[Step], images: list[Pyramid], contours: np.ndarray, template: np.ndarray
) -> np.ndarray:
    """Each of `contours`, corrected on its own image by every step."""
    for step in steps:
        contours = step.corrected(
            contours, features(step.patch, images, contours, template), template
        )
    return contours


def _ridge(X: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    mean = X.mean(axis=0)
    X = X - mean
    gram = X.T @ X
    gram[np.diag_indices_from(gram)] += ridge * len(X)
    weights = linalg.cho_solve(linalg.cho_factor(gram), X.T @ targets)
    return weights, targets.mean(axis=0) - mean @ weights

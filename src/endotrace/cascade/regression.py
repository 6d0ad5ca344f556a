"""A cascade of ridge regressions, each correcting the contours that the one before it left.

A frame is corrected together with its partner: one regression places the pair's mean contour, and
another the wall's motion. That one is not told which frame is the larger, so it learns how hearts
move but not how far, and a weak heart is not drawn toward the training mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from endotrace.cascade.augmentation import Copies
from endotrace.cascade.contours import complex_normal, shaken_in_pairs, similarity
from endotrace.cascade.filters import Pyramid, pyramid
from endotrace.cascade.pairing import halves, joined
from endotrace.cascade.shape import Shape
from endotrace.cascade.steps import Patch, Problem, changes_of, features, pair_features, patch_of
from endotrace.settings.path import CascadeSettings

START_ERROR_RADII = 0.5
_JITTER_DECAY = 0.8
_SHARED_JITTER = 0.65


@dataclass(frozen=True, eq=False)
class Step:
    patch: Patch
    changes: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    motion_weights: np.ndarray
    """For as many of the pair's differing features as it has rows."""

    def moved(self, contours: np.ndarray, amounts: np.ndarray, template: np.ndarray) -> np.ndarray:
        change = amounts.view(np.complex64) @ self.changes.T
        return contours + similarity(template, contours) * change

    def pair_amounts(self, common: np.ndarray, differing: np.ndarray) -> np.ndarray:
        motion = differing[:, : len(self.motion_weights)] @ self.motion_weights
        return joined(common @ self.weights + self.bias, motion)


def fit_cascade(
    copies: Copies,
    shape: Shape,
    problems: Sequence[Problem],
    settings: CascadeSettings,
    random: np.random.Generator,
    start_error: float = START_ERROR_RADII,
) -> list[Step]:
    template, radius = shape.template, shape.radius
    images = [pyramid(image, radius) for image in copies.images] * settings.starts_per_copy
    truths = np.tile(copies.contours, (settings.starts_per_copy, 1))
    moving = np.tile(copies.moving, settings.starts_per_copy)
    shared = np.repeat(np.where(moving, _SHARED_JITTER, 1), 2)[:, None]
    count = len(moving)
    misses = complex_normal(random, count, 1) * random.uniform(0.3, 1.2, (count, 1))
    starts = halves(truths)[0].mean(axis=1, keepdims=True) + start_error * radius * misses
    contours = np.repeat(starts + template * np.exp(0.1 * complex_normal(random, count, 1)), 2, 0)
    steps = []
    for index, problem in enumerate(problems):
        patch, changes = patch_of(problem, shape), changes_of(problem, template)
        common, differing = pair_features(patch, images, contours, template)
        wanted = (truths - contours) / similarity(template, contours) @ changes.conj()
        targets, motions = halves(wanted.astype(np.complex64).view(np.float32))
        usual = common.mean(axis=0)
        weights = ridge_weights(common - usual, targets, settings.ridge)
        # With no motion to learn from, each frame is solved as if it were alone.
        motion_weights = weights
        if moving.mean() > 0.25:
            motion_weights = ridge_weights(differing[moving], motions[moving], settings.ridge)
        step = Step(patch, changes, weights, targets.mean(axis=0) - usual @ weights, motion_weights)
        steps.append(step)
        contours = step.moved(contours, step.pair_amounts(common, differing), template)
        # A step fits its own subjects better than new ones, so the next is given fresh errors.
        error, bend = settings.jitter * _JITTER_DECAY**index, bool(problem.harmonics)
        contours = shaken_in_pairs(contours, error, shared, radius, random, bend=bend)
    return steps


def run_cascade(
    steps: Sequence[Step], images: list[Pyramid], contours: np.ndarray, template: np.ndarray
) -> np.ndarray:
    """Each of `contours`, corrected on its own image alone by every step."""
    for step in steps:
        seen = features(step.patch, images, contours, template)
        contours = step.moved(contours, seen @ step.weights + step.bias, template)
    return contours


def run_in_pairs(
    steps: Sequence[Step], images: list[Pyramid], contours: np.ndarray, template: np.ndarray
) -> np.ndarray:
    """As `run_cascade`, for images and contours that come two by two."""
    for step in steps:
        seen = pair_features(step.patch, images, contours, template)
        contours = step.moved(contours, step.pair_amounts(*seen), template)
    return contours


def ridge_weights(X: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    gram = X.T @ X
    gram[np.diag_indices_from(gram)] += ridge * len(X)
    return np.asarray(linalg.cho_solve(linalg.cho_factor(gram), X.T @ targets))

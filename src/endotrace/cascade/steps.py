"""The cascade's problems, from simple to complex: what each one sees, and what it may change."""

from dataclasses import dataclass

import numpy as np

from endotrace.cascade.contours import centred, similarity, spline_weights
from endotrace.cascade.filters import Pyramid, blurred, standardised
from endotrace.cascade.kernels import oriented_gradients, sample
from endotrace.cascade.shape import Shape
from endotrace.data.grid import tent_weights

_AFFINE = 1e4
_CHUNK = 16


@dataclass(frozen=True)
class Problem:
    harmonics: int | None
    """The contour may change by an affine map and this many harmonics; None is pose alone."""
    stiffness: float | None
    """Of the spline that lays the patch over the contour; None lays it by pose alone."""
    margin: float
    pitch: float
    """Of the patch, in radii, as is its margin around the template."""
    cell: int
    level: int
    """Of the pyramid."""


POSE_PROBLEMS = (
    Problem(None, None, 1.2, 0.13, 4, 2),
    Problem(None, None, 1.0, 0.11, 4, 2),
    Problem(0, None, 0.8, 0.09, 4, 1),
)
# Members of an ensemble take turns among these, since unlike members err in unlike ways.
SHAPE_PROBLEMS = (
    (
        Problem(3, _AFFINE, 0.7, 0.08, 4, 1),
        Problem(6, 3.0, 0.6, 0.07, 4, 1),
        Problem(12, 1.0, 0.6, 0.07, 4, 1),
    ),
    (
        Problem(4, _AFFINE, 0.5, 0.07, 3, 1),
        Problem(8, 3.0, 0.5, 0.06, 4, 0),
        Problem(12, 0.3, 0.45, 0.06, 4, 1),
    ),
    (
        Problem(4, None, 0.8, 0.09, 4, 1),
        Problem(6, None, 0.7, 0.09, 3, 1),
        Problem(8, _AFFINE, 0.7, 0.09, 3, 1),
    ),
)


def changes_of(problem: Problem, template: np.ndarray) -> np.ndarray:
    """(point, mode): an orthonormal basis of the changes that `problem` may make."""
    if problem.harmonics is None:
        modes = [np.ones(len(template)), template]
    else:
        orders = np.arange(-problem.harmonics, problem.harmonics + 1)
        angles = 2 * np.pi * np.arange(len(template)) / len(template)
        modes = [template, template.conj(), *np.exp(1j * np.outer(orders, angles))]
    return np.linalg.qr(np.column_stack(modes))[0]


@dataclass(frozen=True, eq=False)
class Patch:
    """A grid of samples that follows the contour."""

    weights: np.ndarray
    """(row, column, knot): the samples' positions are linear in the knots."""
    knots: np.ndarray
    """(point, knot): and the knots in the contour."""
    cell: int
    level: int


def patch_of(problem: Problem, shape: Shape) -> Patch:
    template, radius = shape.template, shape.radius
    rows, columns = (
        np.arange(x.min(), x.max() + 2 * problem.margin * radius, problem.pitch * radius)
        - problem.margin * radius
        for x in (template.real, template.imag)
    )
    grid = (rows[:, None] + 1j * columns).ravel()
    if problem.stiffness is None:
        weights = np.column_stack([np.ones(len(grid)), grid.real, grid.imag])
        knots = np.linalg.pinv(np.column_stack([template**0, template])).T @ [[1, 0, 0], [0, 1, 1j]]
    else:
        # Every other point serves as a knot: at this stiffness the rest add nothing.
        weights = spline_weights(template[::2], grid, problem.stiffness / 2)
        knots = np.eye(len(template), dtype=complex)[:, ::2]
    weights = weights.reshape(len(rows), len(columns), -1).astype(np.float32)
    return Patch(weights, knots, problem.cell, problem.level)


def features(
    patch: Patch, images: list[Pyramid], contours: np.ndarray, template: np.ndarray
) -> np.ndarray:
    """(contour, feature): the look of each image about its contour, and that contour's form."""
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(contours), _CHUNK))
    looks = np.concatenate([_look(patch, images[chunk], contours[chunk]) for chunk in chunks])
    poses = similarity(template, contours)
    form = (centred(contours) / poses - template)[:, ::4] / np.abs(template).mean()
    form = np.hstack([form, np.log(poses) / 2])
    return np.hstack([looks, form.real, form.imag], dtype=np.float32)


def _look(patch: Patch, images: list[Pyramid], contours: np.ndarray) -> np.ndarray:
    """Histograms of gradient orientation and mean grey levels, each against its surroundings."""
    count, (rows, columns, _) = len(contours), patch.weights.shape
    knots = (contours @ patch.knots).astype(np.complex64).view(np.float32).reshape(count, -1, 2)
    positions = (patch.weights.reshape(rows * columns, -1) @ knots).view(np.complex64)
    values = [sample(image[patch.level], at) for image, at in zip(images, positions, strict=True)]
    grey = standardised(np.reshape(values, (count, rows, columns)), 1e-3)
    down, across = _cells(rows - 2, patch.cell), _cells(columns - 2, patch.cell).T

    def pooled(maps: np.ndarray) -> np.ndarray:
        return down @ (maps.reshape(-1, columns - 2) @ across).reshape(*maps.shape[:-1], -1)

    histograms = pooled(oriented_gradients(grey))
    energy = blurred((histograms**2).sum(axis=1, keepdims=True), 1.0)
    histograms /= np.sqrt(energy + energy.mean(axis=(2, 3), keepdims=True) + 1e-9)
    levels = pooled(grey[:, 1:-1, 1:-1])
    levels -= blurred(levels, 1.5)
    levels /= np.sqrt(blurred(levels**2, 1.5) + 0.05)
    return np.hstack([histograms.reshape(count, -1), 0.2 * levels.reshape(count, -1)])


def _cells(size: int, cell: int) -> np.ndarray:
    centres = np.linspace(cell / 2 - 0.5, size - 0.5 - cell / 2, round(size / cell))
    return tent_weights(centres, size, cell)

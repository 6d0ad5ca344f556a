"""The size and form of a cavity in each frame, and how far it moves between frames."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from endotrace.data.labels import bounding_box, single_region


@dataclass(frozen=True, eq=False)
class CavityShape:
    """One frame's cavity, described by the ellipse that has the same moments."""

    centre: np.ndarray
    stretch: np.ndarray
    """The symmetric matrix that carries the unit disc onto the ellipse, with no rotation."""
    log_radius: float
    log_elongation: float
    irregularity: float
    """The share of the cavity that lies outside the ellipse."""
    unseen: float
    """The share of the cavity that lies outside the sector."""


def single_cavities(inside: np.ndarray) -> np.ndarray:
    """(frame, row, column) masks with only what the user is given: one region in each frame."""
    cavities = np.zeros_like(inside)
    if inside.any():
        box = bounding_box(inside.max(axis=0))
        cavities[:, *box] = [single_region(frame[box]) for frame in inside]
    return cavities


def shape_of(cavity: np.ndarray, sector: np.ndarray) -> CavityShape:
    """Of a boolean mask that is not empty."""
    points = np.array(np.divmod(np.flatnonzero(cavity), cavity.shape[1]), float)
    centre = points.mean(axis=1)
    arms = points - centre[:, None]
    # A pixel's own extent keeps the ellipse of a line from being flat.
    variances, axes = np.linalg.eigh(arms @ arms.T / arms.shape[1] + np.eye(2) / 12)
    radii = 2 * np.sqrt(variances)
    return CavityShape(
        centre=centre,
        stretch=axes * radii @ axes.T,
        log_radius=float(np.log(radii).mean()),
        log_elongation=float(np.log(radii[1] / radii[0])),
        irregularity=float(np.mean((((axes / radii).T @ arms) ** 2).sum(axis=0) > 1)),
        unseen=float(1 - sector[cavity].mean()),
    )


def largest_step(cavities: np.ndarray) -> float:
    """The most pixels that change sides between two frames, over the largest cavity's area."""
    changed = [np.count_nonzero(a != b) for a, b in pairwise(cavities)]
    largest = max(int(np.count_nonzero(cavity)) for cavity in cavities)
    return int(max(changed, default=0)) / max(largest, 1)

"""Overlap of two 2-D masks, and distances between their sub-pixel contours."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import find_contours

_SAMPLES_PER_PIXEL = 2
_CANDIDATE_SEGMENTS = 4


@dataclass(frozen=True, eq=False)
class ContourDistances:
    """From points spread evenly along each contour to the other contour, in the spacing's unit."""

    from_first: np.ndarray
    from_second: np.ndarray

    @property
    def mean(self) -> float:
        """The average of the two directed means."""
        return float((self.from_first.mean() + self.from_second.mean()) / 2)

    @property
    def hausdorff(self) -> float:
        """The larger directed maximum."""
        return float(max(self.from_first.max(), self.from_second.max()))

    @property
    def hd95(self) -> float:
        """The larger of the two directed 95th percentiles, not the percentile of both pooled."""
        return float(max(np.percentile(self.from_first, 95), np.percentile(self.from_second, 95)))


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Of two boolean masks; 0 where both are empty, since an empty result is a failure."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else 0.0


def cropped(mask: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """A non-empty mask's bounding box with a margin of zeros, and where its first pixel lies."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    box = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return np.pad(box, margin).astype(float), np.array([rows[0], columns[0]]) - margin


def mask_contours(mask: np.ndarray) -> list[np.ndarray]:
    """Each boundary as (row, column) points, midway between pixels; the last repeats the first."""
    if not mask.any():
        return []
    box, corner = cropped(mask, 1)
    return [contour + corner for contour in find_contours(box, 0.5)]


def evenly_spaced(contour: np.ndarray, step: float) -> np.ndarray:
    """Points about `step` apart along a closed contour whose last point repeats its first."""
    along = np.r_[0, np.linalg.norm(np.diff(contour, axis=0), axis=1).cumsum()]
    positions = np.linspace(0, along[-1], max(round(along[-1] / step), 3), endpoint=False)
    return np.column_stack([np.interp(positions, along, axis) for axis in contour.T])


def contour_distances(
    first: np.ndarray, second: np.ndarray, spacing: tuple[float, float]
) -> ContourDistances | None:
    """Between every boundary of two boolean masks, or None if either is empty.

    `spacing` is between rows, and between columns.
    """
    one, other = ([c * spacing for c in mask_contours(mask)] for mask in (first, second))
    if not one or not other:
        return None
    step = min(spacing) / _SAMPLES_PER_PIXEL
    return ContourDistances(_directed(one, other, step), _directed(other, one, step))


def _directed(source: list[np.ndarray], target: list[np.ndarray], step: float) -> np.ndarray:
    """Distances to the target's segments, so that they do not depend on where it is sampled."""
    points = np.concatenate([evenly_spaced(contour, step) for contour in source])
    starts = np.concatenate([contour[:-1] for contour in target])
    sides = np.concatenate([np.diff(contour, axis=0) for contour in target])
    near = KDTree(starts + sides / 2).query(points, k=_CANDIDATE_SEGMENTS)[1]
    offsets, sides = points[:, None] - starts[near], sides[near]
    shares = np.clip((offsets * sides).sum(axis=2) / (sides**2).sum(axis=2), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * sides, axis=2).min(axis=1)

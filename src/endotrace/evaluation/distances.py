"""Distances between the sub-pixel contours of two 2-D masks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from endotrace.data.outline import evenly_spaced, mask_contours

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

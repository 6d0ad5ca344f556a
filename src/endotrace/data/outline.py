"""The outlines of a mask, as (row, column) points."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from skimage.measure import find_contours

_SMOOTHING_PX = 1.5


def smooth_outline(mask: np.ndarray) -> np.ndarray | None:
    """The outer boundary of the largest part as (row, column) points a pixel apart, or None.

    The first point is not repeated. Smoothing removes the pixels' staircase and little else.
    """
    contours = mask_contours(mask)
    if not contours:
        return None
    points = evenly_spaced(max(contours, key=enclosed_area), 1.0)
    return gaussian_filter1d(points, min(_SMOOTHING_PX, len(points) / 40), axis=0, mode="wrap")


def enclosed_area(polygon: np.ndarray) -> float:
    rows, columns = polygon.T
    return float(abs(rows @ np.roll(columns, 1) - columns @ np.roll(rows, 1)) / 2)


def _cropped(mask: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """A non-empty mask's bounding box with a margin of zeros, and where its first pixel lies."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    box = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return np.pad(box, margin).astype(float), np.array([rows[0], columns[0]]) - margin


def mask_contours(mask: np.ndarray) -> list[np.ndarray]:
    """Each boundary as (row, column) points, midway between pixels; the last repeats the first."""
    if not mask.any():
        return []
    box, corner = _cropped(mask, 1)
    return [contour + corner for contour in find_contours(box, 0.5)]


def evenly_spaced(contour: np.ndarray, step: float) -> np.ndarray:
    """Points about `step` apart along a closed contour whose last point repeats its first."""
    along = np.r_[0, np.linalg.norm(np.diff(contour, axis=0), axis=1).cumsum()]
    positions = np.linspace(0, along[-1], max(round(along[-1] / step), 3), endpoint=False)
    return np.column_stack([np.interp(positions, along, axis) for axis in contour.T])

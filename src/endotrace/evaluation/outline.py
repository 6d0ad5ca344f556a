"""One smooth closed outline of a mask: what is exported, drawn and cut into discs."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from endotrace.evaluation.distances import evenly_spaced, mask_contours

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

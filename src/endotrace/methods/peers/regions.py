"""Choosing among the separate regions that a peer finds."""

import numpy as np
from scipy import ndimage


def region_nearest(scores: np.ndarray, point: tuple[float, float]) -> np.ndarray:
    """One frame's scores, made negative in every positive region but the one nearest `point`."""
    pieces, count = ndimage.label(scores > 0)
    if count < 2:
        return scores
    inside = np.argwhere(pieces)
    nearest = inside[np.argmin(((inside - point) ** 2).sum(axis=1))]
    return np.where(pieces == pieces[tuple(nearest)], scores, -np.abs(scores))

"""Windows and scores, as several peers need them."""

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


def window_around(mask: np.ndarray, margin: int) -> tuple[slice, slice]:
    """The bounding box of a non-empty 2-D mask, widened as far as the image allows."""
    rows, columns = (
        slice(max(int(used.min()) - margin, 0), int(used.max()) + margin + 1)
        for used in np.nonzero(mask)
    )
    return rows, columns


def against_the_rest(classes: np.ndarray) -> np.ndarray:
    """Each structure's lead over its strongest rival; `classes` begins with the background."""
    return np.stack(
        [classes[k] - np.delete(classes, k, axis=0).max(axis=0) for k in range(1, len(classes))]
    )

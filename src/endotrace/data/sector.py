"""The part of a frame that holds image, as opposed to background and burned-in text."""

import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

_SIDE = 256


def find_sector(frames: np.ndarray) -> np.ndarray:
    """(row, column) mask of the ultrasound sector; the whole field for other modalities."""
    step = max(1, max(frames.shape[1:]) // _SIDE)
    brightest = frames[:: max(1, len(frames) // 16), ::step, ::step].max(axis=0)
    # Opening removes strokes: text, traces and tick marks.
    solid = ndimage.binary_opening(brightest > brightest.min(), np.ones((5, 5)))
    pieces, count = ndimage.label(solid)
    if count == 0:
        return np.ones(frames.shape[1:], bool)
    areas = np.bincount(pieces.ravel())[1:]
    hull = convex_hull_image(np.isin(pieces, 1 + np.flatnonzero(areas >= 0.2 * areas.max())))
    return hull.repeat(step, 0).repeat(step, 1)[: frames.shape[1], : frames.shape[2]]

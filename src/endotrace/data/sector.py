"""The part of a frame that holds image, as opposed to background and burned-in text."""

import numpy as np
from scipy import ndimage

_COARSE_SIDE = 192
_FRAMES_SEEN = 16
_FLAT_RUN = 7
_STROKE = 5
_LEAST_COVER = 0.05
_DARK_SHARE = 0.04
_STILL_FRAGMENT_SHARE = 0.25
_MOVING_FRAGMENT_SHARE = 0.002


def find_sector(frames: np.ndarray) -> np.ndarray:
    """(row, column) mask of the ultrasound sector; the imaged field for other modalities.

    Image is told from graphics by its texture, and grey levels count only relative to each other,
    so the answer is the same at any bit depth.
    """
    shape = frames.shape[1:]
    step = max(1, max(shape) // _COARSE_SIDE)
    seen = frames[:: max(1, len(frames) // _FRAMES_SEEN), ::step, ::step]
    # Opening removes strokes: text, traces and tick marks.
    solid = _undrawn(seen.max(axis=0))
    solid = ndimage.maximum_filter(ndimage.minimum_filter(solid, _STROKE), _STROKE)
    if solid.mean() < _LEAST_COVER:
        return np.ones(shape, bool)
    return _convex_hull(_main_pieces(solid, seen), step, shape)


def _undrawn(image: np.ndarray) -> np.ndarray:
    """Pixels that are neither background nor a flat patch, as in a banner or a colour bar."""
    flat = _in_flat_run(image) | _in_flat_run(image.T).T
    lit = image > image.min()
    if not (lit & ~flat).any():
        return lit & ~flat
    # A flat patch that is nearly black is image without echoes, unless the margins share its level.
    black, bright = float(image.min()), float(np.percentile(image[lit & ~flat], 95, method="lower"))
    dark = image < black + _DARK_SHARE * (bright - black)
    levels, counts = np.unique(image[:, [0, -1]], return_counts=True)
    return lit & (~flat | (dark & (image != levels[counts.argmax()])))


def _main_pieces(solid: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """At low gain the image falls apart. Small pieces belong to it if they move: graphics don't."""
    pieces = ndimage.label(solid)[0]
    areas = np.bincount(pieces.ravel())
    changing = (frames[1:] != frames[:-1]).sum(axis=0) > (len(frames) - 1) / 2
    moving = np.bincount(pieces.ravel(), changing.ravel()) > 0.75 * areas
    areas[0] = 0
    still_share = 1 if moving[areas.argmax()] else _STILL_FRAGMENT_SHARE
    shares = np.where(moving, _MOVING_FRAGMENT_SHARE, still_share)
    return (areas >= shares * areas.max())[pieces]


def _in_flat_run(image: np.ndarray) -> np.ndarray:
    """Pixels in a horizontal run of one value."""
    starts = np.ones(image.shape, bool)
    starts[:, 1:] = image[:, 1:] != image[:, :-1]
    runs = np.cumsum(starts).reshape(image.shape)
    return np.bincount(runs.ravel())[runs] >= _FLAT_RUN


def _convex_hull(coarse: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """The hull, at full size, of a mask that was sampled at every `step`-th pixel."""
    filled = np.flatnonzero(coarse.any(axis=1))
    lefts = coarse[filled].argmax(axis=1)
    rights = coarse.shape[1] - 1 - coarse[filled, ::-1].argmax(axis=1)
    rows, columns = np.arange(shape[0]) / step, np.arange(shape[1]) / step
    left = np.interp(rows, *_lower_envelope(filled, lefts))
    right = -np.interp(rows, *_lower_envelope(filled, -rights))
    within = (rows > filled[0] - 1) & (rows < filled[-1] + 1)
    return within[:, None] & (columns > left[:, None] - 1) & (columns < right[:, None] + 1)


def _lower_envelope(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The corners, as (x, y) arrays, of the highest convex function under points sorted by x."""
    corners: list[tuple[int, int]] = []
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        while len(corners) > 1:
            (x0, y0), (x1, y1) = corners[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            corners.pop()
        corners.append((x, y))
    return np.array(corners).T

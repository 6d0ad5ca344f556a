"""Finding two sectors side by side in a picture, by the two peaks of its skyline."""

import numpy as np

_COARSE_SIDE = 128
_FRAMES_SEEN = 4
_NOISE_SHARE = 0.012
_SOLID_PX = 4
_LEAST_WIDTH = 0.2
_LEAST_RISE = 0.25
_STRAIGHT_WITHIN = 0.06
_SLOPES = (0.4, 3.0)


def has_two_sectors(frames: np.ndarray) -> bool:
    """Only where each has a fan's straight edges: a dark cavity can split one sector in two."""
    step = -(-max(frames.shape[1:]) // _COARSE_SIDE)
    seen = frames[:: -(-len(frames) // _FRAMES_SEEN), ::step, ::step].astype(np.float32)
    if min(seen.shape[1:]) < 4 * _SOLID_PX:
        return False
    scan = _scan_pixels(seen)
    rows, columns = np.flatnonzero(scan.any(axis=1)), np.flatnonzero(scan.any(axis=0))
    if len(columns) < 8 * _SOLID_PX:
        return False
    scan = scan[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    skyline = np.where(scan.any(axis=0), len(scan) - scan.argmax(axis=0), 0)
    margin = round(_LEAST_WIDTH * len(skyline))
    valley = margin + int(skyline[margin:-margin].argmin())
    return _is_fan(skyline[:valley], len(scan)) and _is_fan(skyline[valley:], len(scan))


def _scan_pixels(seen: np.ndarray) -> np.ndarray:
    """The corners of solid, lit patches that vary, in time if the clip moves and else in space."""
    brightest = seen.max(axis=0)
    varying = brightest > seen.min(axis=0)
    if not varying.any():
        varying = brightest != np.roll(brightest, 1, axis=1)
    black = np.partition(brightest.ravel(), brightest.size // 5)[brightest.size // 5]
    varying &= brightest > black + _NOISE_SHARE * (brightest.max() - black)
    count = varying.view(np.uint8)
    for _ in range(2):
        shifted = [count[k : len(count) - _SOLID_PX + 1 + k] for k in range(_SOLID_PX)]
        count = np.sum(shifted, axis=0, dtype=np.uint8).T
    return np.asarray(count >= 0.7 * _SOLID_PX**2)


def _is_fan(skyline: np.ndarray, height: int) -> bool:
    """It falls away from its peak in two straight lines, at the same slope."""
    peak = round(float(np.median(np.flatnonzero(skyline == skyline.max()))))
    slopes = []
    for flank in (skyline[peak::-1], skyline[peak:]):
        flank = flank[: np.append(flank, 0).argmin()]
        flank = flank[: round(0.85 * len(flank))]
        if len(flank) < 2 * _SOLID_PX or flank[0] - flank[-1] < _LEAST_RISE * height:
            return False
        along = np.arange(len(flank))
        line = np.polyfit(along, flank, 1)
        if np.percentile(np.abs(np.polyval(line, along) - flank), 80) > _STRAIGHT_WITHIN * height:
            return False
        slopes.append(-line[0])
    return bool(_SLOPES[0] < min(slopes) and max(slopes) < min(_SLOPES[1], 1.4 * min(slopes)))

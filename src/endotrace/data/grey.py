"""One grey scale for every file, whatever its bit depth."""

from collections.abc import Iterable, Iterator

import numpy as np

_WHITE_PERCENTILE = 99.5
_SAMPLE_PIXELS = 200_000
_LEAST_LEVELS = 32


def grey_frames(
    frames: np.ndarray, sector: np.ndarray, kept: Iterable[int] | None = None
) -> Iterator[np.ndarray]:
    """Each frame as float32 whole numbers from 0 to 255, judged within the sector, 0 outside.

    Only the `kept` frames are given, if any are named, but the scale is the whole clip's.
    """
    inside = np.flatnonzero(sector)
    inside = inside[:: max(1, len(inside) * len(frames) // _SAMPLE_PIXELS)]
    sample = np.concatenate([frame.ravel()[inside] for frame in frames], dtype=np.float32)
    sample.sort()
    sample = sample[: 1 + round((len(sample) - 1) * _WHITE_PERCENTILE / 100)]
    black, span = sample[0], float(sample[-1] - sample[0])
    steps = _eight_bit_steps(sample)
    for frame in frames if kept is None else (frames[index] for index in kept):
        grey = frame.astype(np.float32) - black
        if steps:
            grey = np.rint(grey * np.float32(steps / span)) * np.float32(255 / steps)
        else:
            grey *= np.float32(255 / span if span else 0)
        # Rounding just off the half keeps ties from falling differently at another bit depth.
        grey = np.floor(grey + np.float32(0.5007))
        yield np.clip(grey, 0, 255, out=grey) * sector


def _eight_bit_steps(ordered: np.ndarray) -> int | None:
    """How many steps the values span, if they are 8-bit levels on some other scale.

    Going back to those levels undoes the rounding of, say, an export to 12 bits.
    """
    levels = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if not _LEAST_LEVELS <= len(levels) <= 256:
        return None
    gaps = np.diff(levels)
    steps = np.rint(gaps / gaps.min()).sum()
    positions = (levels - levels[0]) * (steps / gaps.sum())
    return int(steps) if np.abs(positions - np.rint(positions)).max() < 0.25 else None

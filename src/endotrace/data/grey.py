"""One grey scale for every file, whatever its bit depth."""

from collections.abc import Iterator

import numpy as np

_WHITE_PERCENTILE = 99.5
_SAMPLE_PIXELS = 200_000


def grey_frames(frames: np.ndarray, sector: np.ndarray) -> Iterator[np.ndarray]:
    """Each frame as float32 whole numbers from 0 to 255, judged within the sector, 0 outside."""
    inside = np.flatnonzero(sector)
    inside = inside[:: max(1, len(inside) * len(frames) // _SAMPLE_PIXELS)]
    sample = np.stack([frame.ravel()[inside] for frame in frames])
    black = float(sample.min())
    white = float(np.percentile(sample, _WHITE_PERCENTILE, method="nearest"))
    gain = np.float32(255 / (white - black) if white > black else 0)
    for frame in frames:
        # Rounding just off the half keeps ties from falling differently at another bit depth.
        grey = np.floor((frame.astype(np.float32) - black) * gain + np.float32(0.5007))
        yield np.clip(grey, 0, 255, out=grey) * sector

"""A small copy of some of a clip's frames in colour, kept as the frames turn grey."""

from collections.abc import Callable

import numpy as np

_MOST_FRAMES = 48
_LONGEST_SIDE = 192


def coarse_step(shape: tuple[int, ...]) -> int:
    """How many of the clip's pixels, each way, make one of the sample's."""
    return -(-max(shape[:2]) // _LONGEST_SIDE)


class ColourSample:
    """Evenly spread over a clip whose length need not be known."""

    def __init__(self) -> None:
        self.frames: list[np.ndarray] = []
        """(row, column, RGB), uint8."""
        self._offered = 0
        self._stride = 1

    def offer(self, colours: Callable[[], np.ndarray]) -> None:
        """The next frame, which is made only if it is kept."""
        if self._offered % self._stride == 0:
            self.frames.append(_reduced(colours()))
            if len(self.frames) > _MOST_FRAMES:
                self.frames, self._stride = self.frames[::2], 2 * self._stride
        self._offered += 1


def _reduced(frame: np.ndarray) -> np.ndarray:
    from PIL import Image

    rgb = frame[..., :3]
    if rgb.dtype != np.uint8:
        rgb = (np.maximum(rgb, 0) * np.float32(255 / max(float(rgb.max()), 1e-9))).astype(np.uint8)
    return np.asarray(Image.fromarray(rgb).reduce(coarse_step(rgb.shape)))

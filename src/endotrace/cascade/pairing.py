"""Which frame of the other phase each frame is seen beside."""

import numpy as np

from endotrace.data.curves import area


def partners_of(contours: np.ndarray) -> np.ndarray:
    """The smallest cavity for the larger ones, and the largest for the smaller ones."""
    areas = area(contours)
    return np.where(areas > (areas.min() + areas.max()) / 2, areas.argmin(), areas.argmax())


def swapped(pairs: np.ndarray) -> np.ndarray:
    """Each entry's partner, where entries come two by two."""
    return pairs[np.arange(len(pairs)) ^ 1]


def halves(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's mean, and how far its first entry lies from that."""
    return (pairs[::2] + pairs[1::2]) / 2, (pairs[::2] - pairs[1::2]) / 2


def joined(mean: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The pairs that have these `halves`."""
    return np.stack([mean + half, mean - half], axis=1).reshape(-1, *mean.shape[1:])

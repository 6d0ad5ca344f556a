"""Smoothing small images by matrix products, which is quicker than filtering them."""

from functools import lru_cache

import numpy as np

Pyramid = tuple[np.ndarray, ...]
"""An image on 0..1 as it is, blurred a little, and blurred more, all of one size."""

_PYRAMID_BLUR_RADII = (0.045, 0.08)


@lru_cache(maxsize=256)
def gaussian_matrix(size: int, sigma: float, *, closed: bool = False) -> np.ndarray:
    gaps = np.abs(np.arange(size)[:, None] - np.arange(size))
    gaps = (np.minimum(gaps, size - gaps) if closed else gaps) / sigma
    # Cutting the tails keeps denormal numbers, which are slow, out of the products.
    weights = np.exp(-0.5 * np.minimum(gaps, 5) ** 2) * (gaps < 5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    """Over the last two axes."""
    rows, columns = images.shape[-2:]
    return gaussian_matrix(rows, sigma) @ images @ gaussian_matrix(columns, sigma).T


def pyramid(image: np.ndarray, radius: float) -> Pyramid:
    image = image.astype(np.float32)
    return (image, *(blurred(image, blur * radius) for blur in _PYRAMID_BLUR_RADII))


def standardised(patches: np.ndarray, floor: float) -> np.ndarray:
    """Each (..., row, column) patch with zero mean and about unit spread."""
    centred = patches - patches.mean(axis=(-2, -1), keepdims=True)
    return centred / (np.sqrt((centred**2).mean(axis=(-2, -1), keepdims=True)) + floor)

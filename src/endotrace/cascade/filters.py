"""Smoothing small images by matrix products, which is quicker than filtering them."""

import numpy as np

from endotrace.data.curves import gaussian_matrix

Pyramid = tuple[np.ndarray, ...]
"""An image on 0..1 as it is, blurred a little, and blurred more, all of one size."""

_PYRAMID_BLUR_RADII = (0.045, 0.08)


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

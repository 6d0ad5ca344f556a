"""What the estimator θ* sees of an image: polar tiles and a histogram (section 4.2, step 3)."""

import numpy as np
from scipy import ndimage

from endotrace.data.working import WorkingSequence
from endotrace.settings.paper import EstimatorSettings
from endotrace.template.pose import Pose, box_around, pixel_points
from endotrace.template.shape import spread_frames

_PHASE_WIDTH = 0.2
_ALONG_RADIUS, _ALONG_ARC = 2, 5
"""Points that stand for one tile."""


def end_images(sequence: WorkingSequence) -> np.ndarray:
    """(2, row, column): the clip near end-systole and near end-diastole, lightly smoothed.

    Tiles of these two show size and drift, whatever the number and order of the frames.
    """
    weights = np.exp(-np.square((sequence.phases - np.array([[0], [1]])) / _PHASE_WIDTH))
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return ndimage.uniform_filter(np.tensordot(weights, sequence.frames, 1), (1, 3, 3))


def polar_tiles(images: np.ndarray, tiling: Pose, settings: EstimatorSettings) -> np.ndarray:
    """The standardised mean grey levels of `end_images` in polar tiles, laid at `tiling`."""
    rings, sectors = settings.rings, settings.sectors
    radii = _midpoints(rings * _ALONG_RADIUS) * settings.radius_px
    spokes = np.exp(2j * np.pi * _midpoints(sectors * _ALONG_ARC))
    samples = []
    for phase, image in enumerate(images):
        points = tiling.to_image(radii[:, None] * spokes, phase)
        where = [points.real, points.imag]
        samples.append(ndimage.map_coordinates(image, where, order=1, mode="nearest"))
    tiles = np.reshape(samples, (2, rings, _ALONG_RADIUS, sectors, _ALONG_ARC)).mean(axis=(2, 4))
    return ((tiles - tiles.mean()) / (tiles.std() + 1e-3)).ravel()


def histogram(
    sequence: WorkingSequence, centre: complex, settings: EstimatorSettings
) -> np.ndarray:
    """The cumulative histogram of a disc: unlike the counts, it moves smoothly with gain."""
    box = box_around(centre, settings.radius_px, sequence.sector.shape)
    disc = (np.abs(pixel_points(box) - centre) <= settings.radius_px) & sequence.sector[box]
    grey = sequence.frames[spread_frames(sequence.phases), *box][:, disc]
    bins = np.clip(grey * (settings.bins / 256), 0, settings.bins - 1).astype(np.intp)
    return np.bincount(bins.ravel(), minlength=settings.bins).cumsum() / max(grey.size, 1)


def _midpoints(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count

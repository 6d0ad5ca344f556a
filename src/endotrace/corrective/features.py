"""Spatial, appearance, contextual and product features (section 2.5 of the path paper).

Every feature is one channel, read at an offset from the pixel, times one factor: 1, or the
pixel's row or column relative to the centre of mass of the working region. The channels are a
constant (whose products are the spatial features), then the image and its local contrast, then
the MAP segmentations and probability maps of earlier stages, each averaged over cells of each size.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from endotrace.corrective.adaboost import Stumps
from endotrace.corrective.posteriors import map_labels
from endotrace.corrective.stump_kernels import summed_votes
from endotrace.corrective.window import Window
from endotrace.settings.excerpt import PatchSettings

_FULL_SCALE = 127
_STANDARD_DEVIATIONS = 3
"""Grey levels this far from the mean reach full scale."""
_LEAST_SPREAD = 5
"""In grey levels: flatter than this is not stretched further."""


def _local_contrast(grey: np.ndarray, valid: np.ndarray, side: int) -> np.ndarray:
    """Grey levels standardised within a sliding square.

    A stump sees one value, so it cannot itself compare a cell with its surroundings.
    """
    coverage = ndimage.uniform_filter(valid.astype(np.float32), side) + 1e-3
    centred = (grey - ndimage.uniform_filter(grey * valid, side) / coverage) * valid
    variance = ndimage.uniform_filter(centred**2, side).clip(0) / coverage
    return centred / np.sqrt(variance + _LEAST_SPREAD**2)


@dataclass(frozen=True, eq=False)
class Region:
    """Where one label's classifier works, within the window."""

    mask: np.ndarray
    centre: tuple[float, float]

    def factors(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """1 and the two spatial features at these pixels, along a new first axis."""
        factors = np.broadcast_arrays(1, rows - self.centre[0], columns - self.centre[1])
        return np.array(factors, np.float32)


class Scene:
    """One frame's window, and all that the stages so far have said about it."""

    def __init__(
        self, image: np.ndarray, sector: np.ndarray, window: Window, patch: PatchSettings
    ) -> None:
        self.patch = patch
        self.margin = max(patch.cells_px) * max(patch.appearance_radius, patch.context_radius)
        self.labels = np.zeros(image[window].shape, np.uint8)
        """The latest MAP segmentation."""
        surroundings = tuple(slice(axis.start, axis.stop + 2 * self.margin) for axis in window)
        grey, valid = (np.pad(one, self.margin)[surroundings] for one in (image, sector))
        greys = image[window][sector[window]]
        mean, spread = (greys.mean(), max(greys.std(), _LEAST_SPREAD)) if greys.size else (0, 1)
        views = (grey - mean) / spread, _local_contrast(grey, valid, patch.contrast_px)
        means = [one for view in views for one in self._cell_means(view / _STANDARD_DEVIATIONS)]
        self.channels = np.stack([np.ones(grey.shape, np.int8), *means])
        self._first_context = len(self.channels)

    def add(self, posteriors: np.ndarray) -> None:
        """Take a stage's (label, row, column) posteriors as context for those that follow."""
        self.labels = map_labels(posteriors)
        inside = [self.labels == label + 1 for label in range(len(posteriors))]
        maps = [np.pad(np.float32(one), self.margin) for one in (*inside, *posteriors)]
        means = [mean for one in maps for mean in self._cell_means(2 * one - 1)]
        self.channels = np.concatenate([self.channels, means])

    def _cell_means(self, image: np.ndarray) -> list[np.ndarray]:
        means = (ndimage.uniform_filter(image, side) for side in self.patch.cells_px)
        return [np.rint(_FULL_SCALE * mean.clip(-1, 1)).astype(np.int8) for mean in means]

    def region(self, label: int, dilation_px: float) -> Region:
        """The label's latest segmentation, dilated; the whole window if there is none."""
        outside = self.labels != label
        mask = outside if outside.all() else ndimage.distance_transform_edt(outside) <= dilation_px
        rows, columns = np.nonzero(mask)
        return Region(mask, (rows.mean(), columns.mean()))

    def features(self) -> np.ndarray:
        """Rows of (channel, row offset, column offset, factor): every feature there now is."""
        patch, grids = self.patch, len(self.patch.cells_px)
        has_context = len(self.channels) > self._first_context
        factors = (0, 1, 2) if has_context else (0,)
        table = [(0, 0, 0, factor) for factor in factors[1:]]
        for channel in range(1, len(self.channels)):
            is_context = channel >= self._first_context
            radius = patch.context_radius if is_context else patch.appearance_radius
            offsets = patch.cells_px[(channel - 1) % grids] * np.arange(-radius, radius + 1)
            table.extend(product([channel], offsets, offsets, factors))
        return np.array(table)

    def values(
        self, features: np.ndarray, region: Region, rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """(feature, pixel) float32."""
        _, height, width = self.channels.shape
        offsets = features[:, :3] @ (height * width, width, 1)
        pixels = (rows + self.margin) * width + columns + self.margin
        levels = self.channels.take(offsets[:, None] + pixels)
        return levels * region.factors(rows, columns)[features[:, 3]]

    def logits(
        self, features: np.ndarray, stumps: Stumps, region: Region, box: Window
    ) -> np.ndarray:
        """What `stumps.logits` would make of the `values` of every pixel in `box`."""
        corner = (0, box[0].start + self.margin, box[1].start + self.margin, 0)
        used = features[stumps.features] + corner
        factors = region.factors(*np.ogrid[box])
        return summed_votes(self.channels, factors, used, stumps.thresholds, stumps.votes)

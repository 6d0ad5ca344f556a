"""Image contrast along a traced wall: where the endocardium shows, and where it drops out."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from endotrace.data.outline import evenly_spaced, mask_contours

_POINTS = 120
_DEPTHS = np.linspace(0.03, 0.17, 6)
"""Where grey levels are read outside the wall, in cavity diameters."""
_SMOOTHING_TURNS = 1 / 36
"""About one speckle grain."""


@dataclass(frozen=True, eq=False)
class Wall:
    """Points evenly along one frame's traced contour, clockwise on the screen."""

    points: np.ndarray
    """(point, 2): row and column."""
    outward: np.ndarray
    """(point, 2): the step in pixels that goes one unit of length along the outward normal."""
    contrast: np.ndarray
    """Grey level outside less the cavity's median; NaN where the wall leaves the sector."""
    depths: np.ndarray
    """How far outside the wall those grey levels were read: the band that is myocardium."""

    def share_covered(self, region: np.ndarray, depths: np.ndarray) -> tuple[float, float]:
        """The share of the points at `depths` beyond the wall that lie in the boolean `region`:
        along the wall's weakest quarter, and along its strongest."""
        beyond = self.points + depths[:, None, None] * self.outward
        covered = ndimage.map_coordinates(region, beyond.T, order=0)
        by_contrast = np.argsort(self.contrast, kind="stable")[: np.isfinite(self.contrast).sum()]
        quarter = len(by_contrast) // 4
        if not quarter:
            return 0.0, 0.0
        return covered[by_contrast[:quarter]].mean(), covered[by_contrast[-quarter:]].mean()


def traced_wall(
    frame: np.ndarray,
    cavity: np.ndarray,
    sector: np.ndarray,
    spacing: tuple[float, float] = (1, 1),
) -> Wall:
    """The wall of the boolean mask `cavity`, in a `frame` whose blood is dark."""
    points = _even_points(max(mask_contours(cavity), key=len) * spacing) / spacing
    smooth = ndimage.gaussian_filter1d(points * spacing, 2, axis=0, mode="wrap")
    tangents = np.roll(smooth, -1, axis=0) - np.roll(smooth, 1, axis=0)
    outward = (
        tangents[:, ::-1] * [-1, 1] / np.linalg.norm(tangents, axis=1, keepdims=True) / spacing
    )
    diameter = 2 * np.sqrt(cavity.sum() * np.prod(spacing) / np.pi)
    band = (points + _DEPTHS[:, None, None] * diameter * outward).T
    seen = ndimage.map_coordinates(sector, band, order=0).all(axis=1)
    outside = ndimage.map_coordinates(frame, band, output=float, order=1).mean(axis=1)

    def around(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter1d(values * 1.0, _SMOOTHING_TURNS * _POINTS, mode="wrap")

    contrast = np.full(_POINTS, np.nan)
    contrast[seen] = around(outside * seen)[seen] / around(seen)[seen] - np.median(frame[cavity])
    return Wall(points, outward, contrast, _DEPTHS * diameter)


def _even_points(contour: np.ndarray) -> np.ndarray:
    rows, columns = contour.T
    if np.sum(columns[:-1] * rows[1:] - columns[1:] * rows[:-1]) < 0:
        contour = contour[::-1]
    length = np.linalg.norm(np.diff(contour, axis=0), axis=1).sum()
    return evenly_spaced(contour, length / _POINTS)

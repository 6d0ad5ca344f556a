"""A structure's sub-pixel outline in every frame of a clip."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from endotrace.data.curves import area, as_curves, as_points, evenly_spaced
from endotrace.data.landmarks import hinges_of

POINTS = 128

CAVITY, MYOCARDIUM, ATRIUM = "cavity", "myocardium", "atrium"
CONTOUR_STRUCTURES = (MYOCARDIUM, ATRIUM, CAVITY)
"""In the order in which they are painted. The myocardium's contour is the epicardium."""


@dataclass(frozen=True, eq=False)
class Contours:
    """A point keeps its place on the wall from frame to frame. A frame with no outline is NaN."""

    points: np.ndarray
    """(frame, point, 2): row and column in the clip's pixels, anticlockwise on the screen."""
    spread: np.ndarray
    """(frame, point): the standard deviation of the wall's place, in heights of a pixel."""
    hinges: np.ndarray | None = None
    """(frame, 2, 2): the ends of the mitral line, for the cavity of an apical view."""
    pixels: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The area of each frame's mask, which tells whether the mask has been edited since."""

    @property
    def present(self) -> np.ndarray:
        """The frames that have an outline."""
        return np.flatnonzero(np.isfinite(self.points[:, 0, 0]))

    def with_hinges(self, spacing: tuple[float, float]) -> "Contours":
        hinges, present = np.full((len(self.points), 2, 2), np.nan), self.present
        if len(present):
            found = hinges_of(as_curves(self.points[present], spacing))
            hinges[present] = as_points(found, spacing)
        return replace(self, hinges=hinges)

    def with_outlines(
        self, outlines: Iterable[tuple[int, np.ndarray | None]], spacing: tuple[float, float]
    ) -> "Contours":
        """With some frames' (point, 2) outlines replaced, and taken as certain.

        Each is numbered like the frame's own outline, or else like the nearest frame's.
        """
        points, spread = self.points.copy(), self.spread.copy()
        for frame, outline in outlines:
            known = np.flatnonzero(np.isfinite(points[:, 0, 0]))
            like = points[known[np.abs(known - frame).argmin()]] if len(known) else None
            points[frame] = np.nan if outline is None else _numbered(outline, like, spacing)
            spread[frame] = 0
        return replace(self, points=points, spread=spread)


def no_contours(frames: int) -> Contours:
    return Contours(np.full((frames, POINTS, 2), np.nan), np.zeros((frames, POINTS)))


def _numbered(
    outline: np.ndarray, like: np.ndarray | None, spacing: tuple[float, float]
) -> np.ndarray:
    curve = as_curves(outline, spacing)
    curve = evenly_spaced(curve if area(curve) > 0 else curve[::-1], POINTS)
    if like is not None:
        fits = np.fft.ifft(np.fft.fft(curve) * np.fft.fft(as_curves(like, spacing)).conj())
        curve = np.roll(curve, -int(fits.real.argmax()))
    return as_points(curve, spacing)

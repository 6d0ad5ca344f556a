"""Frames, figures and contours in the compact forms that the page embeds."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from skimage.measure import approximate_polygon

_FIGURE_WIDTH_PX = 1600
_CONTEXT = 0.6
"""How far the picture reaches beyond the contours, as a share of their extent."""
_STEPS = 1000
"""Contours are drawn in whole steps; the picture's longer side has this many."""
_TOLERANCE_STEPS = 1.2


def jpeg_address(image: Image.Image, quality: int) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality, subsampling=0, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode("ascii")


def figure_picture(png: Path) -> dict[str, Any]:
    """The attributes of its `img`. With the size stated, nothing moves as it is decoded."""
    with Image.open(png) as image:
        figure = image.convert("RGB")
    figure.thumbnail((_FIGURE_WIDTH_PX, figure.height))
    return {"src": jpeg_address(figure, quality=88), "width": figure.width, "height": figure.height}


@dataclass(frozen=True, eq=False)
class Viewport:
    """The box of a clip that is shown. Each field is (x, y); `end` is just past the box."""

    corner: np.ndarray
    end: np.ndarray
    spacing: np.ndarray

    @classmethod
    def around(
        cls, outlines: list[np.ndarray], sector: np.ndarray, spacing: tuple[float, float]
    ) -> "Viewport":
        """The outlines and their surroundings within the sector, or with none, the sector."""
        used = [np.flatnonzero(sector.any(axis=axis)) for axis in (0, 1)]
        low, high = np.array([[indices[0], indices[-1]] for indices in used]).T
        sizes = np.array(spacing[::-1])
        if outlines:
            points = np.concatenate(outlines)
            first, last = points.min(axis=0), points.max(axis=0)
            reach = _CONTEXT * np.max((last - first) * sizes) / sizes
            low = np.minimum(np.maximum(first - reach, low), first)
            high = np.maximum(np.minimum(last + reach, high), last)
        end = np.minimum(np.ceil(high) + 1, sector.shape[::-1])
        return cls(np.floor(low).clip(min=0).astype(int), end.astype(int), sizes)

    @property
    def size(self) -> np.ndarray:
        """Width and height in steps, true to the pixels' proportions."""
        extent = (self.end - self.corner) * self.spacing
        return np.maximum(np.round(_STEPS * extent / extent.max()), 1).astype(int)

    def picture(self, grey: np.ndarray, side_px: int) -> str:
        (left, top), (right, bottom) = self.corner, self.end
        image = Image.fromarray(grey[top:bottom, left:right].astype(np.uint8))
        width, height = np.ceil(self.size * min(side_px, max(image.size)) / _STEPS).astype(int)
        return jpeg_address(image.resize((width, height)), quality=75)

    def path(self, outlines: list[np.ndarray]) -> str:
        """SVG path data for closed (x, y) outlines, whose 0 is the first pixel's centre."""
        commands = []
        for outline in outlines:
            scaled = (outline - self.corner + 0.5) * self.size / (self.end - self.corner)
            points = np.round(approximate_polygon(scaled, _TOLERANCE_STEPS)).astype(int)
            moves = " ".join(map(str, np.diff(points, axis=0).ravel()))
            commands.append(f"M{points[0, 0]} {points[0, 1]}l{moves}z")
        return "".join(commands)

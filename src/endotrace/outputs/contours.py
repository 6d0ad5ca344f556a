"""Contours as points, and as CSV."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from endotrace.atomic import atomic_path
from endotrace.data.curves import as_curves, as_points, evenly_spaced, sides
from endotrace.data.outline import smooth_outline
from endotrace.data.sequence import Segmentation
from endotrace.io.cells import spreadsheet_text


def closed_outlines(labels: np.ndarray, count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each of a frame's structures, from 0, with (x, y) points whose last repeats the first."""
    for index in range(count):
        outline = smooth_outline(labels == index + 1)
        if outline is not None:
            yield index, _closed(outline)


def frame_outlines(segmentation: Segmentation, frame: int) -> Iterator[tuple[int, np.ndarray]]:
    """As `closed_outlines`, but from the contours of the structures that have them."""
    for index, name in enumerate(segmentation.structures):
        if (contours := segmentation.contours.get(name)) is None:
            outline = smooth_outline(segmentation.labels[frame] == index + 1)
        elif np.isfinite(curve := as_curves(contours.points[frame])).all():
            count = max(round(np.abs(sides(curve)).sum()), 3)
            outline = as_points(evenly_spaced(curve, count))
        else:
            outline = None
        if outline is not None:
            yield index, _closed(outline)


def write_contours(path: Path, segmentation: Segmentation) -> None:
    """`frame,structure,x,y`: frames count from 1, and pixels from 0 at the first one's centre."""
    # A structure's name holds no separator or quote, and one format a contour is ten times quicker.
    names = [spreadsheet_text(name) for name in segmentation.structures]
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write("frame,structure,x,y\n")
        for frame in range(len(segmentation.labels)):
            for index, points in frame_outlines(segmentation, frame):
                lines = f"{frame + 1},{names[index]},%.2f,%.2f\n" * len(points)
                file.write(lines % tuple(points.ravel().tolist()))


def _closed(outline: np.ndarray) -> np.ndarray:
    return np.vstack([outline, outline[:1]])[:, ::-1]

"""Contours as points, and as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from endotrace.atomic import atomic_path
from endotrace.data.outline import smooth_outline
from endotrace.data.sequence import Segmentation
from endotrace.io.cells import spreadsheet_text


def closed_outlines(labels: np.ndarray, count: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each of a frame's structures, from 0, with (x, y) points whose last repeats the first."""
    for index in range(count):
        outline = smooth_outline(labels == index + 1)
        if outline is not None:
            yield index, np.vstack([outline, outline[:1]])[:, ::-1]


def write_contours(path: Path, segmentation: Segmentation) -> None:
    """`frame,structure,x,y`: frames count from 1, and pixels from 0 at the first one's centre."""
    names = [spreadsheet_text(name) for name in segmentation.structures]
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", "structure", "x", "y"])
        for frame, labels in enumerate(segmentation.labels, 1):
            for index, points in closed_outlines(labels, len(names)):
                writer.writerows((frame, names[index], x, y) for x, y in points.round(2).tolist())

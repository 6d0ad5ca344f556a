"""Labels on the clip's own pixels: making them from scores, and their overlap."""

import numpy as np
from scipy import ndimage

from endotrace.data.grid import Axis


def single_region(inside: np.ndarray) -> np.ndarray:
    """The largest connected part of a 2-D mask, with its holes filled."""
    pieces, count = ndimage.label(inside)
    if count > 1:
        inside = pieces == 1 + np.argmax(np.bincount(pieces.ravel())[1:])
    outside = ndimage.label(np.pad(~inside, 1, constant_values=True))[0]
    return outside[1:-1, 1:-1] != 1


def labels_from_scores(scores: np.ndarray, axes: tuple[Axis, Axis]) -> np.ndarray:
    """(frame, row, column) uint8: the highest positive score wins; the cavity is one region."""
    up_rows, up_columns = axes[0].up(), axes[1].up()
    labels = np.zeros((scores.shape[1], axes[0].size, axes[1].size), np.uint8)
    for frame, frame_scores in zip(labels, scores.swapaxes(0, 1), strict=True):
        positive = (frame_scores > 0).any(axis=0)
        rows = np.flatnonzero(up_rows @ positive.any(axis=1))
        columns = np.flatnonzero(up_columns @ positive.any(axis=0))
        if len(rows) == 0 or len(columns) == 0:
            continue
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        fine = up_rows[box[0]] @ frame_scores.astype(np.float32) @ up_columns[box[1]].T
        best = fine.max(axis=0)
        for index in range(1, len(fine)):
            frame[box][(fine[index] == best) & (best > 0)] = index + 1
        frame[box][single_region((fine[0] == best) & (best > 0))] = 1
    return labels


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """Of two boolean masks; 0 where both are empty, since an empty result is a failure."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / total if total else 0.0


def bounding_box(mask: np.ndarray) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)

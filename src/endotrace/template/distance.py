"""Signed distances, and the smooth Heaviside and Dirac functions of them (section 3.2)."""

import numpy as np

from endotrace.compiled import compiled

EDGE_PX = 2.0
"""H rises from 0 to 1 between these distances on either side of a boundary."""


def heaviside(distance: np.ndarray, edge: float = EDGE_PX) -> np.ndarray:
    x = np.clip(distance / edge, -1, 1)
    return 0.5 + x * (0.75 - 0.25 * x * x)


def dirac(distance: np.ndarray, edge: float = EDGE_PX) -> np.ndarray:
    """The derivative of `heaviside`."""
    return 0.75 / edge * np.maximum(1 - np.square(distance / edge), 0)


def signed_distance(fields: np.ndarray, reach: float) -> np.ndarray:
    """(frame, row, column): the distance to each field's sub-pixel zero contour, cut at `reach`.

    It is positive where the field is.
    """
    return _signed_distance(np.ascontiguousarray(fields, np.float32), float(reach))


@compiled(fastmath=True, error_model="numpy")
def _signed_distance(fields: np.ndarray, reach: float) -> np.ndarray:
    squared = np.full(fields.shape, reach * reach, np.float32)
    ends = np.empty((4, 2), np.float32)
    for frame, field in enumerate(fields):
        for row in range(field.shape[0] - 1):
            for column in range(field.shape[1] - 1):
                above = (field[row, column] > 0) + (field[row, column + 1] > 0)
                below = (field[row + 1, column] > 0) + (field[row + 1, column + 1] > 0)
                if 0 < above + below < 4:
                    for k in range(0, _crossings(field, row, column, ends), 2):
                        _stamp_segment(squared[frame], ends[k], ends[k + 1], reach)
    flat, signs = squared.ravel(), fields.ravel()
    for k in range(flat.size):
        flat[k] = np.sqrt(flat[k]) if signs[k] > 0 else -np.sqrt(flat[k])
    return squared


@compiled(fastmath=True, error_model="numpy")
def _crossings(field: np.ndarray, row: int, column: int, ends: np.ndarray) -> int:
    """Put in `ends` where the contour cuts the sides of one cell, and count them."""
    count = 0
    for r0, c0, r1, c1 in ((0, 0, 0, 1), (0, 1, 1, 1), (1, 1, 1, 0), (1, 0, 0, 0)):
        first, second = field[row + r0, column + c0], field[row + r1, column + c1]
        if (first > 0) != (second > 0):
            share = first / (first - second)
            ends[count, 0] = row + r0 + share * (r1 - r0)
            ends[count, 1] = column + c0 + share * (c1 - c0)
            count += 1
    return count


@compiled(fastmath=True, error_model="numpy")
def _stamp_segment(squared: np.ndarray, start: np.ndarray, end: np.ndarray, reach: float) -> None:
    """Lower `squared` to the squared distance from one segment, within `reach` of it."""
    row0, column0 = start[0], start[1]
    down, across = end[0] - row0, end[1] - column0
    inverse = np.float32(1 / (down * down + across * across + 1e-12))
    left = max(int(column0 - reach), 0)
    right = min(int(column0 + reach) + 2, squared.shape[1])
    for row in range(max(int(row0 - reach), 0), min(int(row0 + reach) + 2, squared.shape[0])):
        line, y = squared[row, left:right], np.float32(row) - row0
        for k in range(line.size):
            x = np.float32(np.int32(left + k)) - column0
            along = min(max((y * down + x * across) * inverse, np.float32(0)), np.float32(1))
            line[k] = min(line[k], (y - along * down) ** 2 + (x - along * across) ** 2)

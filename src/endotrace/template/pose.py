"""The spatial transform T² from an image to the template (eq. 11).

A point is the complex number row + i·column, so that a similarity is a product and a sum.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Pose:
    """T(u) = factor · (u − centre) + drift · (phase − ½)."""

    factor: complex
    """p + i·s. A larger modulus means a smaller cavity."""
    drift: complex
    """r + i·u, from end-systole to end-diastole."""
    centre: complex
    """The image point that falls on the template's origin at mid-phase."""

    @classmethod
    def from_vector(cls, vector: np.ndarray, origin: complex = 0) -> Self:
        """From θ2 = (p, s, r, u, v, w), for image coordinates measured from `origin`."""
        factor, drift, shift = (complex(*pair) for pair in np.reshape(vector, (3, 2)))
        return cls(factor, drift, origin - shift / factor)

    def vector(self, origin: complex = 0) -> np.ndarray:
        shift = self.factor * (origin - self.centre)
        return np.array([self.factor, self.drift, shift], complex).view(float)

    @property
    def scale(self) -> float:
        return abs(self.factor)

    def to_template(self, points: Any, phases: Any) -> np.ndarray:
        return self.factor * (points - self.centre) + self.drift * (phases - 0.5)

    def to_image(self, points: Any, phases: Any) -> np.ndarray:
        return (points - self.drift * (phases - 0.5)) / self.factor + self.centre


def pose_derivatives(slope: np.ndarray, points: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """(6, point): ∂g(T(u))/∂θ2 by the chain rule, from g's (2, point) `slope` in the template.

    `points` are measured from θ2's origin.
    """
    down, across = slope
    rows, columns, times = points.real, points.imag, phases - 0.5
    by_p, by_s = down * rows + across * columns, across * rows - down * columns
    return np.stack([by_p, by_s, down * times, across * times, down, across])


def pixel_points(box: tuple[slice, slice]) -> np.ndarray:
    """(row, column): the points of the pixels in `box`."""
    rows, columns = (np.arange(side.start, side.stop, dtype=np.float32) for side in box)
    return rows[:, None] + 1j * columns


def box_around(points: Any, margin: float, size: tuple[int, ...]) -> tuple[slice, slice]:
    """The part of an image of `size` that holds `points` and a margin; never empty."""

    def side(positions: np.ndarray, length: int) -> slice:
        first = int(np.clip(positions.min() - margin, 0, length - 3))
        return slice(first, int(np.clip(positions.max() + margin + 2, first + 3, length)))

    points = np.asarray(points)
    return side(points.real, size[0]), side(points.imag, size[1])

"""Where a file places its pixels in space."""

from dataclasses import dataclass

import numpy as np

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""Between NIfTI's world and that of ITK and DICOM; its own inverse."""


@dataclass(frozen=True)
class Geometry:
    """A file's own voxel-to-world map over (x, y, frame), as ITK reads it (LPS).

    It serves only to line masks up with their source; measurements use `spacing_mm`.
    """

    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
    placed: bool = False
    """Whether it comes from a file that viewers place in space, as they do not a bare array."""
    index_values: tuple[float, ...] = ()
    """Where each frame lies along a fourth axis, such as a 3D Slicer sequence's."""
    index_in_ms: bool = False
    volume: bool = False
    """Whether every viewer shows the frames as the slices of one volume."""

    @classmethod
    def from_affine(cls, affine: np.ndarray) -> "Geometry":
        spacing = np.linalg.norm(affine[:3, :3], axis=0)
        direction = (affine[:3, :3] / spacing).ravel()
        origin = tuple(affine[:3, 3].tolist())
        return cls(tuple(spacing.tolist()), origin, tuple(direction.tolist()), placed=True)

    def or_plain(self, spacing: tuple[float, float]) -> "Geometry":
        """For a file that viewers do not place: upright at the origin, with this (row, column)."""
        return self if self != Geometry() else Geometry((*spacing[::-1], 1.0))

    @property
    def axes(self) -> np.ndarray:
        """Unit vectors along x, y and frame, as columns."""
        return np.reshape(self.direction, (3, 3))

    @property
    def affine(self) -> np.ndarray:
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = self.axes * self.spacing, self.origin
        return affine

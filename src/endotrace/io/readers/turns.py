"""Pictures that are stored on their side or mirrored, with a tag that says how to show them."""

from dataclasses import dataclass, replace

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.io.readers.raster import Raster


@dataclass(frozen=True)
class Turn:
    """From stored to shown: rows and columns are swapped first, and then reversed."""

    swap: bool = False
    reverse_x: bool = False
    reverse_y: bool = False

    @classmethod
    def of_orientation(cls, tag: object) -> "Turn":
        """TIFF's and Exif's Orientation, from 1 to 8."""
        return cls(tag in (5, 6, 7, 8), tag in (2, 3, 6, 7), tag in (3, 4, 7, 8))

    def shown(self, picture: np.ndarray) -> np.ndarray:
        """Of an array whose first axes are row and column."""
        return self._reversed(picture.swapaxes(0, 1) if self.swap else picture)

    def stored(self, picture: np.ndarray) -> np.ndarray:
        picture = self._reversed(picture)
        return picture.swapaxes(0, 1) if self.swap else picture

    def _reversed(self, picture: np.ndarray) -> np.ndarray:
        return picture[:: -1 if self.reverse_y else 1, :: -1 if self.reverse_x else 1]


def upright(raster: Raster, turn: Turn, unseen: Turn | None = None) -> Raster:
    """The raster as it is meant to be shown.

    `unseen` is the part of the turn that ITK does not make, by default all of it. The geometry
    takes that up, so that a mask of the upright frames lies on the file in a viewer.
    """
    if turn == Turn():
        return raster
    frames = np.ascontiguousarray(turn.shown(raster.frames.transpose(1, 2, 0)).transpose(2, 0, 1))
    raster.colours.frames = [turn.shown(frame) for frame in raster.colours.frames]
    geometry = _turned(raster.geometry, unseen or turn, frames.shape)
    raster = replace(raster, frames=frames, geometry=geometry)
    if not turn.swap:
        return raster
    spacing = raster.spacing_mm and raster.spacing_mm[::-1]
    return replace(raster, spacing_mm=spacing, pixel_aspect=1 / raster.pixel_aspect)


def _turned(geometry: Geometry, turn: Turn, shape: tuple[int, ...]) -> Geometry:
    if not geometry.placed:
        return geometry
    to_stored = np.eye(4)
    for axis, reverse in enumerate((turn.reverse_x, turn.reverse_y)):
        if reverse:
            to_stored[axis, axis], to_stored[axis, 3] = -1, shape[2 - axis] - 1
    if turn.swap:
        to_stored = to_stored[[1, 0, 2, 3]]
    return Geometry.from_affine(geometry.affine @ to_stored)

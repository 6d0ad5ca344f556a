"""Where a file places its pixels in space."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """A file's own voxel-to-world map over (x, y, frame), as ITK reads it (LPS).

    It serves only to write masks that line up with the source; measurements use `spacing_mm`.
    """

    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    direction: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)

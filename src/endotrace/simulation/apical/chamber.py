"""A chamber's shape: a dome that narrows toward the valve at its mouth. Lengths are mm."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chamber:
    length: float
    radius: float
    """At its widest."""
    mouth: float
    """The radius at the valve."""
    widest: float
    """As a share of the length, from the tip."""
    taper: float
    """1/2 is an ellipsoid's dome, and more is more pointed."""

    def profile(self, share: np.ndarray) -> np.ndarray:
        """The radius, from 0 at the tip (share 0, and before it) to the mouth (1, and after it)."""
        share = np.clip(share, 0, 1)
        dome = (1 - (1 - np.minimum(share / self.widest, 1)) ** 2) ** self.taper
        neck = np.maximum(share - self.widest, 0) / (1 - self.widest)
        return self.radius * dome - (self.radius - self.mouth) * neck**2


def enclosed_ml(surface: np.ndarray) -> float:
    """Of a (level, azimuth, xyz) mesh from a tip to a rim, closed by a fan across the rim."""
    corners = surface - surface[-1].mean(axis=0)  # Seen from here, the fan has no volume.
    beside = np.roll(corners, 1, axis=1)
    normals = np.cross(beside[:-1] - corners[1:], beside[1:] - corners[:-1])
    middles = (corners[:-1] + corners[1:] + beside[:-1] + beside[1:]) / 4
    return float(abs(np.sum(normals * middles)) / 6 / 1000)

"""A view's plane through the heart's long axis, and how it lies under the probe.

Points of the plane are complex mm: across the axis + i level, named as they lie at end-diastole.
The septum (4CH) and the inferior wall (2CH) are on the negative side, the screen's left.
"""

from dataclasses import dataclass

import numpy as np

from endotrace.simulation.apical.heart import Heart

AZIMUTHS = {"4CH": 0.0, "2CH": np.radians(60)}
"""Of the wall on the screen's right."""


@dataclass(frozen=True, eq=False)
class Plane:
    heart: Heart
    view: str
    apex: complex
    """Of the endocardium, from the probe."""
    tilt: float
    """Of the long axis from the central beam, toward the screen's right."""

    @classmethod
    def draw(cls, heart: Heart, view: str, random: np.random.Generator) -> "Plane":
        apex = complex(random.uniform(-3, 2), heart.apical_thickness + random.uniform(16, 24))
        tilt = random.uniform(-5, 11) if view == "4CH" else random.uniform(-8, 9)
        return cls(heart, view, apex, np.radians(tilt))

    def azimuth(self, points: np.ndarray) -> np.ndarray:
        return AZIMUTHS[self.view] + np.pi * (points.real < 0)

    def placed(self, points: np.ndarray) -> np.ndarray:
        """From the heart's axes to the probe's."""
        return self.apex + points * np.exp(-1j * self.tilt)

    def unplaced(self, points: np.ndarray) -> np.ndarray:
        return (points - self.apex) * np.exp(1j * self.tilt)

    def paths(self, points: np.ndarray) -> np.ndarray:
        """(2, ...): where this tissue lies from the probe, at end-diastole and at end-systole."""
        ends = self.heart.positions(np.abs(points.real), points.imag, self.azimuth(points))
        return self.placed(np.copysign(ends.real, points.real) + 1j * ends.imag)

    def endocardium(self) -> np.ndarray:
        """From the left hinge, by the apex, to the right hinge."""
        return self._wall(0, outer=False)

    def epicardium(self) -> np.ndarray:
        return self._wall(-self.heart.apical_thickness, outer=True)

    def atrium(self) -> np.ndarray:
        """From the left hinge, by the roof, to the right hinge."""
        return self._wall(self.heart.roof, outer=False)

    def _wall(self, tip: float, *, outer: bool) -> np.ndarray:
        levels, right = self.heart.levels(tip), AZIMUTHS[self.view]
        distance = self.heart.epicardium if outer else self.heart.endocardium
        left_side = 1j * levels - distance(levels, right + np.pi)
        return np.concatenate([left_side[:0:-1], 1j * levels + distance(levels, right)])


def along(paths: np.ndarray, contraction: np.ndarray | float) -> np.ndarray:
    """Tissue moves in a straight line, from contraction 0 at end-diastole to 1 at end-systole."""
    return paths[0] + np.multiply.outer(contraction, paths[1] - paths[0])

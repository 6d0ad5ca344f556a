"""The leaflets of the mitral and tricuspid valves, as lines of scatterers."""

from dataclasses import dataclass

import numpy as np

from endotrace.simulation.apical.plane import along
from endotrace.simulation.tissue import power

_SCATTERERS = 60
_THICKNESS_MM = 0.45


@dataclass(frozen=True, eq=False)
class Leaflet:
    hinges: np.ndarray
    """(2, 2): the paths of its own hinge, and of the one across the valve."""
    reach: float
    """The share of the way across the valve at which it meets its fellow."""
    tenting: float
    """How far from the annulus's plane they meet, as a share of the valve's width."""
    swing: float
    """The angle by which it opens."""
    points: np.ndarray
    """Share of its length + i mm off its middle."""
    amplitudes: np.ndarray

    def echoes(self, contraction: float, opening: float) -> tuple[np.ndarray, np.ndarray]:
        """Each scatterer's position and complex echo. A leaflet along the beam is faint."""
        hinge, opposite = along(self.hinges, contraction)
        span, share = opposite - hinge, self.points.real
        toward_apex = -1j * np.sign(span.real)
        shut = span * (self.reach * share + toward_apex * self.tenting * share**2)
        offsets = shut * np.exp(toward_apex * opening * self.swing * (0.8 + 0.2 * share))
        points = hinge + offsets + 1j * self.points.imag * np.sign(offsets)
        return points, self.amplitudes * np.sqrt(power(-5 * np.cos(np.angle(offsets / hinge)) ** 2))


def draw_valve(hinges: np.ndarray, level_db: float, random: np.random.Generator) -> list[Leaflet]:
    """Between the (2, 2) paths of two hinges, of which the first has the longer leaflet."""
    reach, tenting = random.uniform(0.55, 0.66), random.uniform(0.06, 0.17)
    leaflets = []
    for own, share in ((hinges, reach), (hinges[:, ::-1], 1 - reach)):
        shares = np.linspace(0.02, 1, _SCATTERERS)
        points = shares + 1j * random.normal(0, _THICKNESS_MM, _SCATTERERS)
        patches_db = np.interp(shares, np.linspace(0, 1, 5), random.normal(level_db, 5, 5))
        amplitudes = random.normal(size=(_SCATTERERS, 2)) @ [1, 1j] * np.sqrt(power(patches_db) / 2)
        swing = np.radians(random.uniform(55, 70))
        leaflets.append(Leaflet(own, share, tenting, swing, points, amplitudes))
    return leaflets

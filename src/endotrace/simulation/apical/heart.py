"""One subject's heart in three dimensions: its shape at end-diastole, and where systole takes it.

Lengths are mm. A point has a `level` along the long axis, from the endocardial apex toward the
atria, a `distance` from that axis, and an `azimuth` about it, from the lateral wall toward the
anterior one. Tissue keeps its azimuth, so it stays in any plane that holds the axis.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from endotrace.simulation.apical.chamber import Chamber, enclosed_ml
from endotrace.simulation.heart import Ripple, bump

Angle = np.ndarray | float

SEPTUM = np.pi
_TETHER = 11
"""Distance beyond the heart over which the surrounding tissue comes to rest."""
_SHARES = np.sin(np.linspace(0, np.pi / 2, 65)) ** 2
"""Of a chamber's length: close together at the tip, where the wall turns fastest."""
_AZIMUTHS = np.linspace(0, 2 * np.pi, 96, endpoint=False)


@dataclass(frozen=True, eq=False)
class Motion:
    """From end-diastole to end-systole."""

    descent: float
    """The share of the ventricle's length by which the annulus nears the apex."""
    rocking: complex
    """How much further one side of the annulus descends, per mm from the axis."""
    saddle: Ripple
    """About 1: scales the descent of opposite walls alike, so that the views' strains differ."""
    shortening: Ripple
    """The share of the ventricle's radius that is lost."""
    apical_excess: float
    """How much more of it is lost at the apex than at mid-level."""
    atrial_widening: float


@dataclass(frozen=True, eq=False)
class Heart:
    ventricle: Chamber
    atrium: Chamber
    lean: Ripple
    wave: Ripple
    """Swells the apical half of a wall and dents the basal half, or the reverse."""
    atrial_lean: Ripple
    thickness: Ripple
    obliquity: complex
    """The annulus's slope at end-diastole, and the azimuth at which it is deepest."""
    right_width: float
    """Of the right ventricle, from the septum to its free wall."""
    motion: Motion

    @property
    def apical_thickness(self) -> float:
        return 0.75 * self.thickness.mean

    @property
    def roof(self) -> float:
        """The level of the atrium's far wall."""
        return self.ventricle.length + self.atrium.length

    def levels(self, tip: float) -> np.ndarray:
        """At which to sample a wall that runs from the level `tip` to the annulus."""
        return tip + _SHARES * (self.ventricle.length - tip)

    def endocardium(self, level: np.ndarray, azimuth: Angle) -> np.ndarray:
        """Distance from the axis to the left ventricle's wall or, past the valve, the atrium's."""
        past = level - self.ventricle.length
        share = np.clip(1 - past / self.atrium.length, 0, 1)
        lean = 1 + (1 - share**3) * (self.atrial_lean(np.asarray(azimuth)) - 1)
        ventricle = self._ventricle(level / self.ventricle.length, azimuth)
        return np.where(past > 0, self.atrium.profile(share) * lean, ventricle)

    def epicardium(self, level: np.ndarray, azimuth: Angle) -> np.ndarray:
        """Of the left ventricle."""
        share = (level + self.apical_thickness) / (self.ventricle.length + self.apical_thickness)
        dome = replace(self.ventricle, radius=1, mouth=0.85, taper=0.5).profile(share)
        return self._ventricle(share, azimuth) + 0.95 * self.thickness(np.asarray(azimuth)) * dome

    def _ventricle(self, share: np.ndarray, azimuth: Angle) -> np.ndarray:
        share, azimuth = np.clip(share, 0, 1), np.asarray(azimuth)
        lean = (1 - share**3) * (self.lean(azimuth) - 1)
        wave = np.sin(2 * np.pi * share**1.5) * (self.wave(azimuth) - 1)
        return self.ventricle.profile(share) * (1 + lean + wave)

    def right_reach(self, level: np.ndarray) -> np.ndarray:
        """How far the right ventricle's or atrium's free wall is from the left heart."""
        length = self.ventricle.length
        ventricle = Chamber(0.78 * length, self.right_width, 0.88 * self.right_width, 0.8, 0.8)
        atrium = Chamber(self.atrium.length, self.right_width, ventricle.mouth, 0.7, 0.35)
        return np.where(
            level < length,
            ventricle.profile(1 - (length - level) / ventricle.length),
            atrium.profile((self.roof - level) / atrium.length),
        )

    def positions(self, distance: np.ndarray, level: np.ndarray, azimuth: Angle) -> np.ndarray:
        """(2, ...) distance + i level of this tissue, at end-diastole and at end-systole.

        Each slice of muscle keeps its volume, so the wall thickens as it moves in and shortens.
        """
        motion, length, azimuth = self.motion, self.ventricle.length, np.asarray(azimuth)
        basal = np.interp(level, [0, length, self.roof], [0, 1, 0])
        # The apex and the atrium's roof stay put, but for the thickening of the apical wall.
        saddle = (motion.saddle(azimuth) - 1) * np.minimum(distance / self.ventricle.mouth, 1) ** 2
        along = -motion.descent * length * basal * (1 + saddle)
        along += np.interp(level, [-self.apical_thickness, 0, length], [0, 6 * motion.descent, 0])

        knots = [0, 0.5 * length, 0.75 * length, length, length + 0.4 * self.atrium.length]
        inward = np.interp(level, knots, [1 + motion.apical_excess, 1, 0.9, 0.35, 0])
        outward = np.interp(level, knots[-2:], [0, motion.atrial_widening])
        relaxed = self.endocardium(level, azimuth)
        scale = 1 - inward * motion.shortening(azimuth) + outward
        piling = np.interp(level, knots, [0, 1, 1, 0.3, 0]) * motion.descent / (1 - motion.descent)
        ring = np.maximum(distance**2 - relaxed**2, 0) * (1 + piling)
        across = np.sqrt((scale * np.minimum(distance, relaxed)) ** 2 + ring) - distance

        left = np.maximum(self.epicardium(level, azimuth), self.ventricle.mouth * (level > length))
        right = self.right_reach(level) * bump(azimuth, SEPTUM, 0.4)
        squeeze = np.interp(level, knots, [1.3, 1.3, 1, 0.4, -0.3]) * motion.descent
        across -= squeeze * np.clip(distance - left, 0, right)
        free = np.exp(-((np.maximum(distance - left - right - 4, 0) / _TETHER) ** 2))

        moved = distance + free * across
        slope, rocking = np.multiply.outer([self.obliquity, motion.rocking], np.exp(-1j * azimuth))
        diastole = level + basal * slope.real * distance
        systole = level + basal * slope.real * moved + free * (along - basal * rocking.real * moved)
        return np.stack([distance + 1j * diastole, moved + 1j * systole])

    def volumes_ml(self, tip: float) -> tuple[float, float]:
        """At end-diastole and end-systole, of the chamber whose tip is at this level."""
        level, azimuth = np.meshgrid(self.levels(tip), _AZIMUTHS, indexing="ij")
        wall = self.positions(self.endocardium(level, azimuth), level, azimuth)
        x, y = wall.real * np.cos(azimuth), wall.real * np.sin(azimuth)
        diastole, systole = np.stack([x, y, wall.imag], axis=-1)
        return enclosed_ml(diastole), enclosed_ml(systole)

    def ejecting(self, fraction: float) -> "Heart":
        """This heart, with the radial shortening that gives it this ejection fraction."""

        def shortened(mean: float) -> "Heart":
            shortening = replace(self.motion.shortening, mean=mean)
            return replace(self, motion=replace(self.motion, shortening=shortening))

        def excess(mean: float) -> float:
            diastolic, systolic = shortened(mean).volumes_ml(0)
            return 1 - systolic / diastolic - fraction

        return shortened(brentq(excess, 0, 0.6, xtol=1e-7))

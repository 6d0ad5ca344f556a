"""A phased-array scanner: from scatterers' echoes to a B-mode picture."""

from dataclasses import dataclass

import numpy as np

from endotrace.simulation.heart import FIELD
from endotrace.simulation.probe import Probe, Screen

APEX = complex(FIELD / 2, -10)
_PARASTERNAL = Probe(
    width=FIELD,
    height=FIELD,
    apex=APEX,
    half_angle=np.radians(43),
    nearest=12,
    farthest=149,
    range_step=1.0,
    beam_step=np.radians(0.8),
    shape=(160, 144),
    wavelengths=(5.5, 7.5, 12),
    pulse_sigma=2.7,
    beam_sigma=2.25,
    beam_spread=0.0255,
)
_NOISE_DB = -33
_GAMMA = 2


def pixel_points(size: int) -> np.ndarray:
    """The centres of a short-axis image's pixels."""
    return _PARASTERNAL.pixel_points(size)


@dataclass(frozen=True, eq=False)
class Scanner:
    """The operator's settings and the patient's acoustic window."""

    white_db: float
    dynamic_range_db: float
    slope_db: float
    """What depth gain fails to make up, from the probe to the far edge."""
    blood_db: np.ndarray | float
    """One level, or one for each (sample, beam)."""
    clutter: np.ndarray
    """Reverberation from the chest wall, which stands still and fades with depth."""
    probe: Probe = _PARASTERNAL

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Scanner":
        """For a short-axis view."""
        probe = _PARASTERNAL
        return cls(
            white_db=random.uniform(8, 13),
            dynamic_range_db=random.uniform(44, 50),
            slope_db=random.uniform(-5, 0),
            blood_db=random.uniform(-30, -25),
            clutter=probe.white_noise(random, random.uniform(-21, -14) - 0.17 * probe.ranges),
        )

    def picture(
        self, points: np.ndarray, echoes: np.ndarray, size: int, random: np.random.Generator
    ) -> np.ndarray:
        """(row, column) uint8: 0 outside the sector, and at least 1 inside."""
        return Screen(self.probe, size).shown(self.grey(self.lines(points, echoes), random))

    def lines(self, points: np.ndarray, echoes: np.ndarray) -> np.ndarray:
        """(band, sample, beam): all that is the same each time that the tissue lies so."""
        gain = 10 ** (self.slope_db * self.probe.ranges / self.probe.farthest / 20)
        return self.probe.received(points, echoes) * gain + self.clutter

    def grey(self, lines: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(sample, beam) grey levels of one frame, from 0 to 1."""
        # Blood moves too fast to keep its speckle from one frame to the next.
        signal = self.probe.focused(lines + self.probe.white_noise(random, self.blood_db))
        detected = np.mean(np.abs(signal + self.probe.white_noise(random, _NOISE_DB)) ** 2, axis=0)
        level_db = 10 * np.log10(detected) - self.white_db
        return np.clip(1 + level_db / self.dynamic_range_db, 0, 1) ** _GAMMA

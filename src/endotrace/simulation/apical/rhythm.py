"""One heartbeat, frame by frame, from end-diastole."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator


@dataclass(frozen=True)
class Rhythm:
    heart_rate_bpm: int
    systole: float
    """As a share of the beat."""
    atrial_kick: float
    """The share of the filling that the atrium's contraction brings."""

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Rhythm":
        rate = int(random.integers(52, 93))
        # A faster heart shortens its diastole more than its systole.
        seconds = 0.47 - 0.0017 * rate + random.uniform(-0.015, 0.015)
        return cls(rate, seconds * rate / 60, random.uniform(0.16, 0.32))

    def es_frame(self, frames: int) -> int:
        """End-systole is put on a frame, so that a clip can show the known values."""
        return round(self.systole * frames)

    def beat(self, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's contraction, 0 at end-diastole and 1 at end-systole; and valve opening."""
        phase = np.interp(np.arange(frames), [0, self.es_frame(frames), frames], [0, 1, 2])
        kick = self.atrial_kick
        ejection = [(0, 0), (0.15, 0.07), (0.45, 0.55), (0.75, 0.89), (1, 1)]
        # Relaxation, early filling, diastasis and the atrial kick.
        filling = [(1.1, 0.94), (1.42, kick + 0.07), (1.72, kick), (1.93, 0.04), (2, 0)]
        opening = [(0, 0), (1.05, 0), (1.24, 1), (1.55, 0.35), (1.7, 0.35), (1.85, 0.75), (2, 0)]
        contraction, valve = (
            PchipInterpolator(*np.transpose(knots))(phase)
            for knots in (ejection + filling, opening)
        )
        return contraction, valve

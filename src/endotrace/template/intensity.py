"""Intensity normalisation: the (a, b) of eq. 12 (section 4.2, step 1)."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.working import WorkingCase, WorkingSequence
from endotrace.template.pose import Pose, pixel_points
from endotrace.template.shape import Shape, spread_frames, traced_shape

BLOOD, MYOCARDIUM = 20.0, 70.0
"""The grey levels of the feature template space."""
_LEAST_CONTRAST = 0.25
"""Of the training set's median: less would make a huge, or flip its sign."""


@dataclass(frozen=True, eq=False)
class Intensity:
    levels: np.ndarray
    """(case, 2): the mean grey level of each training case's blood and myocardium."""
    wall_px: float

    def normalisation(self, levels: np.ndarray) -> tuple[float, float]:
        """The (a, b) that send these two levels to 20 and 70; a < 0 where blood is bright."""
        usual = float(np.median(self.levels[:, 1] - self.levels[:, 0])) or 1.0
        contrast = usual * max(float(levels[1] - levels[0]) / usual, _LEAST_CONTRAST)
        gain = (MYOCARDIUM - BLOOD) / contrast
        return gain, (BLOOD + MYOCARDIUM) / 2 - gain * float(levels.mean())

    def under_template(self, sequence: WorkingSequence, shape: Shape, pose: Pose) -> np.ndarray:
        """The two levels, taking the placed template for the tracing."""
        return _levels(sequence, shape, pose, self.wall_px)


def traced_intensity(cases: list[WorkingCase], wall_px: float) -> Intensity:
    """Only the endocardium is traced, so a band outside it stands for the myocardium."""
    levels = [_levels(case.sequence, traced_shape(case), Pose(1, 0, 0), wall_px) for case in cases]
    return Intensity(np.array(levels), wall_px)


def _levels(sequence: WorkingSequence, shape: Shape, pose: Pose, wall_px: float) -> np.ndarray:
    frames = spread_frames(sequence.phases)
    box = shape.box(pose, wall_px, sequence.sector.shape)
    distance = shape.placed(pose, pixel_points(box), sequence.phases[frames])
    grey, sector = sequence.frames[frames, *box], sequence.sector[box]
    regions = (distance > 0) & sector, (distance <= 0) & (distance > -wall_px) & sector
    return np.array([grey[region].sum() / max(region.sum(), 1) for region in regions], float)

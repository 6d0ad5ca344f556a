"""The estimator θ*(x), from two clicks, from one, or from the image alone (section 4.2, step 3)."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.working import WorkingSequence
from endotrace.settings.paper import EstimatorSettings
from endotrace.template.alignment import click_direction
from endotrace.template.descriptors import end_images, histogram, polar_tiles
from endotrace.template.intensity import Intensity
from endotrace.template.kernel import KernelExpansion
from endotrace.template.pose import Pose
from endotrace.template.shape import Shape

AUTOMATIC, CENTRE_CLICK, TWO_CLICKS = "automatic", "centre click", "two clicks"


def relative_pose(pose: Pose, tiling: Pose) -> np.ndarray:
    """What the regressions predict: log scale, rotation, drift and centre, seen from `tiling`."""
    ratio = pose.factor / tiling.factor
    centre = tiling.factor * (pose.centre - tiling.centre)
    return np.array([np.log(ratio), pose.drift / ratio - tiling.drift, centre]).view(float)


def absolute_pose(relative: np.ndarray, tiling: Pose) -> Pose:
    """The inverse of `relative_pose`."""
    log_ratio, drift, centre = (complex(*pair) for pair in relative.reshape(3, 2))
    ratio = complex(np.exp(log_ratio))
    return Pose(
        tiling.factor * ratio,
        (drift + tiling.drift) * ratio,
        tiling.centre + centre / tiling.factor,
    )


@dataclass(frozen=True, eq=False)
class PoseRegression:
    """From polar tiles to a `relative_pose`."""

    svr: KernelExpansion
    errors: np.ndarray
    """(6,): its root mean square error on held-out subjects."""


@dataclass(frozen=True, eq=False)
class GreyRegression:
    """From a histogram to the levels of blood and myocardium, which fix (a, b)."""

    svr: KernelExpansion
    measured_share: np.ndarray
    """(2,): the weight of the levels under the placed template, against the SVR's."""
    measured_bias: np.ndarray
    """(2,): by how much those fall short, since a misplaced template mixes the tissues."""
    errors: np.ndarray
    """(2,): root mean square error on held-out subjects, in normalised grey levels."""


@dataclass(frozen=True, eq=False)
class Estimator:
    poses: dict[str, PoseRegression]
    """By the kind of start."""
    grey: GreyRegression
    click_angle: float | None
    scale_range: tuple[float, float]
    """Of the training poses."""

    def pose(
        self, sequence: WorkingSequence, settings: EstimatorSettings
    ) -> tuple[Pose, np.ndarray]:
        """θ2*, and the errors to expect of it."""
        start, tiling = self._tiling(sequence)
        regression = self.poses[start]
        tiles = polar_tiles(end_images(sequence), tiling, settings)
        return absolute_pose(regression.svr(tiles[None])[0], tiling), regression.errors

    def normalisation(
        self,
        sequence: WorkingSequence,
        pose: Pose,
        shape: Shape,
        intensity: Intensity,
        settings: EstimatorSettings,
    ) -> tuple[float, float]:
        """(a*, b*)."""
        levels = self.grey.svr(histogram(sequence, pose.centre, settings)[None])[0]
        measured = intensity.under_template(sequence, shape, pose) + self.grey.measured_bias
        return intensity.normalisation(levels + self.grey.measured_share * (measured - levels))

    def _tiling(self, sequence: WorkingSequence) -> tuple[str, Pose]:
        if sequence.clicks is None:
            return AUTOMATIC, Pose(1, 0, complex(*sequence.centre))
        centre, direction = complex(*sequence.clicks.centre), click_direction(sequence.clicks)
        # A direction means nothing unless training showed what it points at.
        if direction is None or self.click_angle is None:
            return CENTRE_CLICK, Pose(1, 0, centre)
        return TWO_CLICKS, Pose(complex(np.exp(1j * self.click_angle)) / direction, 0, centre)

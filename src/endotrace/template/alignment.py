"""Aligning the training tracings, which gives each its θ2 (section 4.2, step 1)."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.sequence import Clicks
from endotrace.data.working import WorkingCase
from endotrace.settings.paper import AlignmentSettings
from endotrace.template.distance import dirac, heaviside
from endotrace.template.pose import Pose, pose_derivatives
from endotrace.template.shape import Shape, mean_shape, traced_shape

_EDGE_PX = 4.0
"""Masks are compared with edges this soft, which makes their difference smooth in θ2."""
_ROTATION_COST = 6.0
"""Of straying one width, per frame: about what moving a whole outline by half a pixel costs."""
_STEPS = 30
_REFERENCE_PHASES = 4


@dataclass(frozen=True, eq=False)
class Alignment:
    vectors: np.ndarray
    """(case, 6): each θ2."""
    click_angle: float | None
    """Where direction clicks point in the template; None if training had none."""

    @property
    def poses(self) -> list[Pose]:
        return [Pose.from_vector(vector) for vector in self.vectors]


def click_direction(clicks: Clicks | None) -> complex | None:
    """The unit step from the centre click to the direction click."""
    if clicks is None or clicks.toward is None or clicks.toward == clicks.centre:
        return None
    step = complex(*clicks.toward) - complex(*clicks.centre)
    return step / abs(step)


def align(cases: list[WorkingCase], settings: AlignmentSettings) -> Alignment:
    """Align every tracing to the first, and then to their mean.

    Round masks barely fix a rotation, so it is drawn to the direction click, or to upright.
    """
    shapes = [traced_shape(case) for case in cases]
    directions = [click_direction(case.sequence.clicks) for case in cases]
    usual = np.angle(sum(direction or 0 for direction in directions))
    angles = [float(usual - np.angle(direction)) if direction else 0.0 for direction in directions]
    width = np.radians(settings.rotation_width_deg)

    poses = [_pose_by_moments(shape, angle) for shape, angle in zip(shapes, angles, strict=True)]
    poses = _centred(poses, angles)
    for count in [1] + [len(cases)] * settings.rounds_to_mean:
        reference = mean_shape(zip(shapes[:count], poses, strict=False), _REFERENCE_PHASES)
        each = zip(shapes, poses, angles, strict=True)
        poses = _centred([register(s, reference, p, angle, width) for s, p, angle in each], angles)

    pointing = [d * p.factor / p.scale for d, p in zip(directions, poses, strict=True) if d]
    click_angle = float(np.angle(sum(pointing))) if pointing else None
    return Alignment(np.array([pose.vector() for pose in poses]), click_angle)


def register(shape: Shape, reference: Shape, pose: Pose, angle: float, width: float) -> Pose:
    """Minimise ‖y − y_reference∘T‖² from `pose` by Gauss-Newton, with rotation near `angle`."""
    frames, rows, columns = np.nonzero(np.abs(shape.distance) < 2 * _EDGE_PX)
    distance, phases = shape.distance[frames, rows, columns], shape.phases[frames]
    points, levels = shape.points[rows, columns], reference.levels(phases)
    stiffness = _ROTATION_COST * len(shape.phases) / width**2
    for _ in range(_STEPS):
        sampled = reference.sample(pose.to_template(points, phases), levels)
        residual = heaviside(distance * pose.scale, _EDGE_PX) - heaviside(sampled[0], _EDGE_PX)
        slope = sampled[1:] * dirac(sampled[0], _EDGE_PX)
        derivatives = pose_derivatives(slope, points - pose.centre, phases)
        turning = np.array([-pose.factor.imag, pose.factor.real, 0, 0, 0, 0]) / pose.scale**2
        turned = np.angle(pose.factor * np.exp(-1j * angle))
        # The damping leaves the drift alone where one frame cannot show it.
        hessian = derivatives @ derivatives.T + 0.01 * np.eye(6)
        hessian += stiffness * np.outer(turning, turning)
        step = np.linalg.solve(hessian, derivatives @ residual - stiffness * turned * turning)
        pose = Pose.from_vector(pose.vector(pose.centre) + step, pose.centre)
        if np.abs(step * [20, 20, 1, 1, 1, 1]).max() < 0.02:
            break
    return pose


def _pose_by_moments(shape: Shape, angle: float) -> Pose:
    """The pose that gives a tracing unit size and its centroid at the origin."""
    masks = heaviside(shape.distance)
    areas = masks.sum(axis=(1, 2)) + 1e-6
    centroids = (masks * shape.points).sum(axis=(1, 2)) / areas
    factor = np.exp(1j * angle) / np.sqrt(areas.mean())
    return Pose(complex(factor), 0, complex(centroids.mean()))


def _centred(poses: list[Pose], angles: list[float]) -> list[Pose]:
    """Move the template itself, so that it has the cases' mean size, rotation and drift.

    Its pixels are then working pixels, whichever case came first.
    """
    factors = np.array([pose.factor for pose in poses])
    change = complex(np.exp(-np.log(factors * np.exp(-1j * np.array(angles))).mean()))
    drift = sum(pose.drift for pose in poses) / len(poses)
    return [Pose(p.factor * change, (p.drift - drift) * change, p.centre) for p in poses]

"""A cavity's outline through the cycle, and the mean shape s (section 4.2, step 1)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from endotrace.compiled import compiled
from endotrace.data.working import WorkingCase
from endotrace.errors import InputError
from endotrace.template.distance import heaviside, signed_distance
from endotrace.template.pose import Pose, box_around, pixel_points

REACH_PX = 32
"""Distances are kept this far from an outline."""
_MOST_FRAMES = 7


@dataclass(frozen=True, eq=False)
class Shape:
    """Signed distances at a few phases, between which it is interpolated."""

    distance: np.ndarray
    """(phase, row, column), positive inside."""
    phases: np.ndarray
    """Rising."""
    corner: tuple[float, float]
    """Where the first pixel lies."""

    @property
    def points(self) -> np.ndarray:
        rows, columns = self.distance.shape[1:]
        return pixel_points(np.s_[0:rows, 0:columns]) + complex(*self.corner)

    def levels(self, phases: Any) -> np.ndarray:
        """Each phase as a fractional index into `distance`."""
        return np.interp(phases, self.phases, np.arange(len(self.phases))).astype(np.float32)

    def sample(self, points: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(3, point): the distance, and its slopes along rows and columns."""
        offsets = (points - complex(*self.corner)).astype(np.complex64, copy=False)
        return _trilinear(self.distance, offsets, levels)

    def at(self, points: np.ndarray, phases: Any) -> np.ndarray:
        """The distance at `points` and `phases`, which broadcast together."""
        shape = np.broadcast_shapes(points.shape, np.shape(phases))
        flat = (np.broadcast_to(x, shape).flatten() for x in (points, self.levels(phases)))
        return self.sample(*flat)[0].reshape(shape)

    def placed(self, pose: Pose, points: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """(frame, ...): the template's signed distance at image `points`, in image pixels."""
        frames = [self.at(pose.to_template(points, phase), phase) for phase in phases.tolist()]
        return np.stack(frames) / pose.scale

    def box(self, pose: Pose, margin: float, size: tuple[int, ...]) -> tuple[slice, slice]:
        """The part of an image of `size` that the placed shape and a margin ever cover."""
        inside = self.points[self.distance.max(axis=0) > -1]
        return box_around(pose.to_image(inside, np.array([[0.0], [1.0]])), margin, size)


@compiled(fastmath=True, error_model="numpy")
def _trilinear(volume: np.ndarray, points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Points beyond the volume take the value at its border."""
    count, height, width = volume.shape
    result = np.empty((3, points.size), np.float32)
    for k in range(points.size):
        y = min(max(points[k].real, np.float32(0)), np.float32(height - 1.001))
        x = min(max(points[k].imag, np.float32(0)), np.float32(width - 1.001))
        t, r, c = np.uint32(levels[k]), np.uint32(y), np.uint32(x)
        t1, r1, c1 = np.uint32(min(t + 1, count - 1)), np.uint32(r + 1), np.uint32(c + 1)
        late, y, x = levels[k] - np.float32(t), y - np.float32(r), x - np.float32(c)
        v00 = volume[t, r, c] + late * (volume[t1, r, c] - volume[t, r, c])
        v01 = volume[t, r, c1] + late * (volume[t1, r, c1] - volume[t, r, c1])
        v10 = volume[t, r1, c] + late * (volume[t1, r1, c] - volume[t, r1, c])
        v11 = volume[t, r1, c1] + late * (volume[t1, r1, c1] - volume[t, r1, c1])
        top, bottom = v00 + x * (v01 - v00), v10 + x * (v11 - v10)
        result[0, k] = top + y * (bottom - top)
        result[1, k] = bottom - top
        result[2, k] = v01 - v00 + y * (v11 - v10 - v01 + v00)
    return result


def spread_frames(phases: np.ndarray) -> np.ndarray:
    """A few frames that span `phases`, in rising phase: more add time and little else."""
    wanted = np.linspace(phases.min(), phases.max(), _MOST_FRAMES)
    nearest = np.abs(phases - wanted[:, None]).argmin(axis=1)
    return nearest[np.unique(phases[nearest], return_index=True)[1]]


def traced_shape(case: WorkingCase) -> Shape:
    """A case's tracing, in its own image's coordinates, at its `spread_frames`."""
    frames = spread_frames(case.sequence.phases)
    masks = case.cavity[frames]
    rows, columns = np.nonzero((masks > 0.5).any(axis=0))
    if len(rows) == 0:
        raise InputError(f"{case.subject}: its traced cavity is smaller than one working pixel")
    box = box_around(rows + 1j * columns, REACH_PX, masks.shape[1:])
    # The padding closes an outline that runs off the image.
    fields = np.pad(masks[:, *box], ((0, 0), (1, 1), (1, 1))) - 0.5
    corner = (box[0].start - 1.0, box[1].start - 1.0)
    return Shape(signed_distance(fields, REACH_PX), case.sequence.phases[frames], corner)


def mean_shape(aligned: Iterable[tuple[Shape, Pose]], phase_count: int) -> Shape:
    """The outline where the mean of the aligned masks is ½, so that s = H(mean − ½).

    A tracing counts only at the phases that it spans, unless none spans them.
    """
    aligned = list(aligned)
    phases = np.linspace(0, 1, phase_count)[:, None, None]
    half = REACH_PX + int(np.median([_radius(shape, pose) for shape, pose in aligned]))
    points = pixel_points(np.s_[-half : half + 1, -half : half + 1])
    votes = np.zeros((phase_count, *points.shape))
    for shape, pose in aligned:
        gap = np.abs(phases - np.clip(phases, shape.phases[0], shape.phases[-1]))
        mask = heaviside(shape.at(pose.to_image(points, phases), phases) * pose.scale)
        votes += np.exp(-20 * gap) * (mask - 0.5)
    return Shape(signed_distance(votes, REACH_PX), phases.ravel(), (-half, -half))


def _radius(shape: Shape, pose: Pose) -> float:
    inside = shape.points[shape.distance.max(axis=0) > 0]
    return np.abs(inside - pose.centre).max(initial=1) * pose.scale + abs(pose.drift) / 2

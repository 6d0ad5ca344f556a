"""The pixels Ω that J sums over: the starting template and a margin around it."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.working import WorkingSequence
from endotrace.logistic.extended_image import intensity_components
from endotrace.template.pose import Pose, pixel_points
from endotrace.template.shape import REACH_PX, Shape

_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Window:
    box: tuple[slice, slice]
    """The part of the image on which φ lives."""
    start: np.ndarray
    """(frame, row, column) in the box: signed distance to the starting template."""
    indices: np.ndarray
    """Of the window's pixels in the flattened box. None lies on the box's border."""
    points: np.ndarray
    """Their positions, from the starting template's centre."""
    phases: np.ndarray
    intensities: np.ndarray
    """(3, pixel): their intensity components."""

    @property
    def blocks(self) -> list[slice]:
        """The pixels in runs, so that a long clip's intermediate arrays stay small."""
        return [slice(first, first + _BLOCK) for first in range(0, len(self.indices), _BLOCK)]

    def image(self, values: np.ndarray, elsewhere: float) -> np.ndarray:
        """(frame, row, column) in the box, from values at the window's pixels."""
        image = np.full(self.start.size, elsewhere, np.float32)
        image[self.indices] = values
        return image.reshape(self.start.shape)


def window_around(
    sequence: WorkingSequence, shape: Shape, pose: Pose, reach: float, smoothing: float
) -> Window:
    """The window within `reach` template pixels of the mean shape at `pose`."""
    box = shape.box(pose, reach / pose.scale + 1, sequence.sector.shape)
    points = pixel_points(box)
    start = shape.placed(pose, points, sequence.phases)
    within = np.zeros(start.shape, bool)
    within[:, 1:-1, 1:-1] = start[:, 1:-1, 1:-1] * pose.scale > -min(reach, REACH_PX - 1)
    indices = np.flatnonzero(within)
    frames, pixels = np.divmod(indices, points.size)
    intensities = intensity_components(sequence.frames, box, smoothing).reshape(3, -1)
    return Window(
        box=box,
        start=start,
        indices=indices,
        points=points.ravel()[pixels] - pose.centre,
        phases=sequence.phases.astype(np.float32)[frames],
        intensities=intensities.take(indices, axis=1),
    )

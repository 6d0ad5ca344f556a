"""The training contours, their mean shape, and where a cavity usually lies."""

from dataclasses import dataclass

import numpy as np

from endotrace.cascade.contours import corresponding
from endotrace.data.curves import area, centroid
from endotrace.data.sequence import Clicks
from endotrace.data.working import WorkingCase

POINTS = 64
_ASSUMED_CLICK_ERROR_RADII = 0.15
_LEAST_CLICK_ERROR_RADII = 0.08


@dataclass(frozen=True, eq=False)
class Shape:
    template: np.ndarray
    """The centred mean contour, at the usual size and rotation."""
    contours: np.ndarray
    """(frame, point): those of every training frame, in order."""
    offset: np.ndarray
    """Mean and standard deviation of (row, column) from the image's centre to a cavity's."""
    click_error: float
    """Standard deviation along each axis, in pixels."""
    direction: float | None
    """Angle of the direction click at the template's rotation; None if training had none."""

    @property
    def radius(self) -> float:
        return float(np.sqrt(area(self.template) / np.pi))

    def rotation(self, clicks: Clicks | None) -> complex:
        return _rotation(_direction(clicks), self.direction)


def fit_shape(cases: list[WorkingCase]) -> Shape:
    clicks = [case.sequence.clicks for case in cases]
    angles = [_direction(click) for click in clicks]
    known = np.array([angle for angle in angles if angle is not None])
    direction = float(np.angle(np.exp(1j * known).mean())) if len(known) else None
    counts = [len(case.cavity) for case in cases]
    rotations = np.repeat([_rotation(angle, direction) for angle in angles], counts)
    masks = [mask for case in cases for mask in case.cavity]
    contours, template = corresponding(masks, rotations, POINTS)

    centres = [centroid(own).mean() for own in np.split(contours, np.cumsum(counts)[:-1])]
    offsets = np.array(centres) - [complex(*case.sequence.centre) for case in cases]
    pairs = np.column_stack([offsets.real, offsets.imag])
    misses = [complex(*c.centre) - centre for c, centre in zip(clicks, centres, strict=True) if c]
    radius = np.sqrt(area(template) / np.pi)
    error = (
        np.sqrt(np.mean(np.abs(misses) ** 2) / 2) if misses else _ASSUMED_CLICK_ERROR_RADII * radius
    )
    return Shape(
        template=template,
        contours=contours,
        offset=np.array([pairs.mean(axis=0), pairs.std(axis=0, ddof=1)]),
        click_error=float(max(error, _LEAST_CLICK_ERROR_RADII * radius)),
        direction=direction,
    )


def _direction(clicks: Clicks | None) -> float | None:
    if clicks is None or clicks.toward is None:
        return None
    return float(np.angle(complex(*clicks.toward) - complex(*clicks.centre)))


def _rotation(angle: float | None, usual: float | None) -> complex:
    return 1 + 0j if angle is None or usual is None else np.exp(1j * (angle - usual))

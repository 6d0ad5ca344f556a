"""An outline from the few points that a person gives where there is no model."""

import numpy as np
from scipy.interpolate import CubicSpline

from endotrace.data.contours import POINTS
from endotrace.data.curves import area, evenly_spaced
from endotrace.errors import InputError

_TAPER = 0.47
_BELLY, _BELLY_RISE, _BELLY_FALL = 0.37, 0.55, 0.34
"""An apical cavity's width along its axis, fitted to the tracings of training subjects: a part that
tapers from the mitral line, and a belly that scales with the length."""


def outline_through(points: np.ndarray, *, apical: bool) -> np.ndarray:
    """A closed curve through three or more complex `points`.

    In an apical view the first two are the mitral hinges, the third is the apex, and any more lie
    on the walls. Otherwise they lie around the cavity. Beyond that, their order does not matter.
    """
    gaps = np.abs(points[:, None] - points) + np.eye(len(points))
    if len(points) < 3 or not gaps.all() or abs(area(points[:3])) < 0.02 * gaps.max() ** 2 * apical:
        raise InputError("a tracing needs three or more different points that are not in a line")
    dense = _apical(points) if apical else _round(points)
    return evenly_spaced(dense if area(dense) > 0 else dense[::-1], POINTS)


def _apical(points: np.ndarray) -> np.ndarray:
    """A bullet on the hinges' line, swollen or narrowed to pass through the other points."""
    base, half = (points[0] + points[1]) / 2, (points[0] - points[1]) / 2
    axis = points[2] - base
    plane = np.array([[half.real, axis.real], [half.imag, axis.imag]])
    x, y = np.linalg.solve(plane, [(points - base).real, (points - base).imag])
    angles = np.concatenate([[0, np.pi], np.arctan2(y[2:], x[2:])])
    if (y[3:] <= 0).any():
        raise InputError("a point on the wall must lie on the apex's side of the mitral line")

    heights = (1 - np.cos(np.linspace(0, np.pi, POINTS))) / 2
    belly = _BELLY * heights**_BELLY_RISE * (1 - heights) ** _BELLY_FALL
    side = (1 - heights) ** _TAPER + belly * abs(axis) / abs(2 * half) + 1j * heights

    def bullet(angle: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(np.minimum(angle, np.pi - angle), np.angle(side), abs(side)))

    angles, first = np.unique(angles.round(3), return_index=True)
    swelling = CubicSpline(
        angles, np.log(np.hypot(x, y)[first] / bullet(angles)), bc_type="natural"
    )
    around = np.linspace(0, np.pi, 4 * POINTS)
    radii = bullet(around) * np.exp(swelling(around))
    return base + radii * (half * np.cos(around) + axis * np.sin(around))


def _round(points: np.ndarray) -> np.ndarray:
    """The circle that fits them, with its radius varied smoothly to pass through each."""
    design = np.column_stack([2 * points.real, 2 * points.imag, np.ones(len(points))])
    centre = complex(*np.linalg.lstsq(design, np.abs(points) ** 2)[0][:2])
    spans = np.abs(points - points.mean())
    if abs(centre - points.mean()) > 2 * spans.max() or np.linalg.matrix_rank(design) < 3:
        raise InputError("a tracing's points must lie around the cavity, and not in a line")
    angles, first = np.unique(np.angle(points - centre).round(3), return_index=True)
    logs = np.log(np.abs(points - centre))[first]
    radius = CubicSpline([*angles, angles[0] + 2 * np.pi], [*logs, logs[0]], bc_type="periodic")
    around = np.linspace(0, 2 * np.pi, 4 * POINTS, endpoint=False)
    return centre + np.exp(radius(around) + 1j * around)

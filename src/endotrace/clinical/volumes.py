"""The long axis of an apical view, and Simpson's method of discs.

Outlines are (point, 2) arrays in physical units, so orientation and pixel shape do not matter.
"""

from dataclasses import dataclass

import numpy as np

DISCS = 20
_TILTS = np.radians(np.arange(-51, 52, 1.5))
_CAP_DEPTH = 0.025
"""As a share of the cavity's length."""


@dataclass(frozen=True, eq=False)
class Discs:
    """A cavity cut across its long axis."""

    length: float
    diameters: np.ndarray
    """From base to apex."""


def apex_direction(outlines: list[np.ndarray]) -> np.ndarray:
    """Roughly from base to apex. All of a clip's frames vote, so that none is read upside down."""
    axes = [_principal_axis(outline) for outline in outlines]
    votes = [
        _flat_end(outline, -axis)[0] - _flat_end(outline, axis)[0]
        for outline, axis in zip(outlines, axes, strict=True)
    ]
    direction = np.array(votes) @ np.array(axes)
    return direction if direction.any() else axes[0]


def long_axis(outline: np.ndarray, toward_apex: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the mitral plane, and the apex: the point of the outline farthest from it."""
    axis = _principal_axis(outline)
    base = _flat_end(outline, -axis if axis @ toward_apex > 0 else axis)[1]
    return base, outline[np.argmax(np.linalg.norm(outline - base, axis=1))]


def discs_of(outline: np.ndarray, toward_apex: np.ndarray) -> Discs:
    base, apex = long_axis(outline, toward_apex)
    length = float(np.linalg.norm(apex - base))
    axis = (apex - base) / length
    middles = base @ axis + (np.arange(DISCS) + 0.5) * length / DISCS
    places, sense = _crossings(outline, axis, middles, _normal(axis))
    return Discs(length, np.abs((places * sense).sum(axis=1)))


def simpson_ml(one: Discs, other: Discs) -> float:
    """The volume of elliptical discs, from two views in mm; for one plane, give one view twice.

    Foreshortening can only shorten an axis, so the longer of the two is used.
    """
    height = max(one.length, other.length) / DISCS
    return float(np.pi / 4 * (one.diameters @ other.diameters) * height / 1000)


def _principal_axis(outline: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(np.cov(outline.T))[1][:, -1]


def _flat_end(outline: np.ndarray, axis: np.ndarray) -> tuple[float, np.ndarray]:
    """The breadth and the middle of the flattest face at the end that `axis` points to.

    The mitral plane is traced as a line, often an oblique one, and the apex as a curve. So a thin
    cap is cut at each tilt, and the cap that is broadest across the axis is the face.
    """
    normals = np.outer(np.cos(_TILTS), axis) + np.outer(np.sin(_TILTS), _normal(axis))
    depth = _CAP_DEPTH * np.ptp(outline @ axis)
    heights, across = normals @ outline.T, outline @ _normal(axis)
    caps = heights >= heights.max(axis=1, keepdims=True) - depth
    firsts = np.where(caps, across, np.inf).argmin(axis=1)
    lasts = np.where(caps, across, -np.inf).argmax(axis=1)
    breadths = across[lasts] - across[firsts]
    best = np.argmax(breadths)
    middle = (outline[firsts[best]] + outline[lasts[best]]) / 2
    # The cap's chord lies inside the cavity: move out to the outline.
    normal, tangent = normals[best], _normal(normals[best])
    reaches, sense = _crossings(outline, tangent, np.array([middle @ tangent]), normal)
    reach = reaches[sense != 0].max(initial=middle @ normal)
    return float(breadths[best]), middle + normal * (reach - middle @ normal)


def _normal(axis: np.ndarray) -> np.ndarray:
    return np.array([-axis[1], axis[0]])


def _crossings(
    outline: np.ndarray, axis: np.ndarray, levels: np.ndarray, ruler: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(level, side): where on `ruler` each side crosses each level of `axis`, and which way.

    The way is +1 or -1, and 0 for a side that does not cross.
    """
    heights, places = outline @ axis - levels[:, None], outline @ ruler
    following = np.roll(heights, -1, axis=1)
    sense = (following > 0).astype(int) - (heights > 0)
    shares = np.divide(heights, heights - following, out=np.zeros_like(heights), where=sense != 0)
    return places + shares * (np.roll(places, -1) - places), sense

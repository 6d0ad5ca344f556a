"""The mitral hinges of an apical cavity, found from its outline alone, in any orientation.

Outlines are (frame, point) curves in physical units, so the pixels' shape does not matter.
"""

import numpy as np

from endotrace.data.curves import area, nearest_on, sides

CAP_DEPTH = 0.025
"""As a share of the cavity's length: nearer the mitral plane than this, corners may be rounded."""

_SURE_RADII = 0.03
"""The spread at which a hinge is placed half by its own frame, and half by the clip's others."""
_TILTS = np.exp(1j * np.radians(np.arange(-51, 52, 3)))
_MOST_VOTERS = 8
_FLAT = 0.85
"""The share of the cavity's width that a face across its shorter axis must span to be the base."""


def hinges_of(outlines: np.ndarray) -> np.ndarray:
    """(frame, 2): the ends of the mitral line, in the order in which the outline passes them."""
    voters = outlines[np.unique(np.linspace(0, len(outlines) - 1, _MOST_VOTERS).astype(int))]
    toward_base, long = _toward_base(voters), _principal_axes(outlines)
    choices = long[:, None] * np.array([1, 1j, -1, -1j])
    axes = choices[np.arange(len(long)), (choices / toward_base).real.argmax(axis=1)]
    # In a nearly round frame, the axes could lie anywhere.
    axes = np.where((axes / toward_base).real > 0.9, axes, toward_base)
    depth = CAP_DEPTH * np.ptp((outlines / axes[:, None]).real, axis=1)

    normals = axes * _TILTS[_breadths(outlines / axes[:, None]).argmax(axis=1)]
    turned = outlines / normals[:, None]
    left, right = _span(turned, turned.real.max(axis=1) - depth)
    # The tilt is coarse: lay the line through two points of the face itself.
    one, other = (_outermost(turned, left + share * (right - left)) for share in (0.2, 0.8))
    normals = normals * np.exp(1j * np.angle(-1j * (other - one) + 1e-9))
    turned = outlines / normals[:, None]
    level = _outermost(turned, np.mean(_span(turned, turned.real.max(axis=1) - depth), 0)).real
    left, right = _span(turned, level - depth)
    # Where the plane is oblique, the sharper corner reaches beyond the cut.
    cap = np.where(turned.real > (level - depth)[:, None], turned.imag, left[:, None])
    ends = np.minimum(left, cap.min(axis=1)), np.maximum(right, cap.max(axis=1))
    return (level[:, None] + 1j * np.column_stack(ends)) * normals[:, None]


def steadied(outlines: np.ndarray, hinges: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A doubtful corner is rounded, so its hinge slides from frame to frame, which reads as strain.
    It is held at its mean place along the wall. Where `spread` is 0, it stays."""
    count, frames = outlines.shape[1], np.arange(len(outlines))
    sure = _SURE_RADII**2 * np.abs(area(outlines)) / np.pi + 1e-12

    def held(hinge: np.ndarray) -> np.ndarray:
        places, nearest = nearest_on(outlines, hinge)
        usual = np.angle(np.exp(2j * np.pi * places / count).mean()) * count / (2 * np.pi)
        point, share = int(usual // 1), usual % 1
        there = outlines[:, point] + share * sides(outlines)[:, point] + (hinge - nearest).mean()
        variance = spread[frames, places.astype(int)] ** 2
        return hinge + (there - hinge) * variance / (variance + sure)

    return np.column_stack([held(hinge) for hinge in hinges.T])


def long_axes(outlines: np.ndarray, hinges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the mitral line, and the point of each outline that is farthest from it.

    Where the hinges themselves are about as far, it is the point farthest from the line.
    """
    base, half = hinges.mean(axis=1), (hinges[:, 1:] - hinges[:, :1]) / 2
    arms = outlines - base[:, None]
    heights = np.abs((arms * np.exp(-1j * np.angle(half))).imag)
    squat = np.abs(half) > 0.9 * heights.max(axis=1, keepdims=True)
    far = np.where(squat, heights, np.abs(arms)).argmax(axis=1)
    return base, outlines[np.arange(len(base)), far]


def crossings(turned: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each side of (..., point) curves has the real part `levels` (...): its imaginary part
    there, and which way it crosses: +1 or -1, or 0 if it does not."""
    heights = turned.real - levels[..., None]
    following = np.roll(heights, -1, axis=-1)
    sense = (following > 0).astype(np.int8) - (heights > 0)
    shares = np.divide(heights, heights - following, out=np.zeros_like(heights), where=sense != 0)
    return turned.imag + shares * sides(turned.imag), sense


def _principal_axes(outlines: np.ndarray) -> np.ndarray:
    weights = np.abs(sides(outlines)) + 1e-12
    centres = np.average(outlines, axis=1, weights=weights)[:, None]
    return np.exp(0.5j * np.angle((weights * (outlines - centres) ** 2).sum(axis=1)))


def _toward_base(outlines: np.ndarray) -> complex:
    """All of a clip's frames vote, so that none is read upside down.

    The mitral plane is traced as a line and the apex as a curve, so the base is the end with the
    broader flat face. It is on the longer axis, unless the cavity is plainly wider than long.
    """
    axes = _principal_axes(outlines)[:, None] * np.array([1, -1, 1j, -1j])
    turned = outlines[:, None] / axes[..., None]
    breadths = _breadths(turned).max(axis=-1)
    flatness = (breadths / (np.ptp(turned.imag, axis=-1) + 1e-9)).reshape(-1, 2, 2)
    along, across = flatness.max(axis=2).T
    wide = (across > np.maximum(_FLAT, along + 0.15)) & (flatness[:, 1].min(axis=1) < _FLAT)
    used = np.repeat(np.column_stack([~wide, wide]), 2, axis=1)
    direction = (breadths * axes * used).sum()
    return complex(direction / abs(direction) if abs(direction) > 1e-9 else axes[0, 0])


def _breadths(turned: np.ndarray) -> np.ndarray:
    """(..., tilt): across the real axis, of a thin cap that is cut from its far end."""
    along, across = turned.real.astype(np.float32), turned.imag.astype(np.float32)[..., None, :]
    heights = (turned[..., None, :].astype(np.complex64) * _TILTS.conj()[:, None]).real
    depth = CAP_DEPTH * np.ptp(along, axis=-1)[..., None, None]
    cap = heights >= heights.max(axis=-1, keepdims=True) - depth
    return np.where(cap, across, -np.inf).max(axis=-1) - np.where(cap, across, np.inf).min(axis=-1)


def _span(turned: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest imaginary part at which each outline crosses its level."""
    places, sense = crossings(turned, levels)
    met = (sense != 0) | ~sense.any(axis=1, keepdims=True)
    return np.where(met, places, np.inf).min(axis=1), np.where(met, places, -np.inf).max(axis=1)


def _outermost(turned: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Each outline's point with that imaginary part and the greatest real part."""
    return _span(turned.imag + 1j * turned.real, across)[1] + 1j * across

"""Following the wall's speckle from frame to frame, which shows motion where there is no edge."""

import numpy as np

from endotrace.cascade.filters import blurred
from endotrace.cascade.fusion import doubtfulness
from endotrace.cascade.kernels import sample
from endotrace.data.curves import area, gaussian_matrix, normals, smoothed

_LEAST_FRAMES = 8
_BAND_RADII = np.linspace(-0.1, 0.15, 7)
_ALONG_POINTS = 2
_ITERATIONS = 2
_DAMPING = 0.02
_MOST_SHARE = 0.8


def with_tracking(
    frames: np.ndarray, contours: np.ndarray, spread: np.ndarray, radius: float, gain: float
) -> np.ndarray:
    """Contours whose stroke is drawn toward the tracked one, the more where they are doubtful.

    Tracking drifts, so only its motion in step with the cavity's size is taken. It also falls
    short, as still clutter holds it back, which `gain` makes up for.
    """
    sizes = np.sqrt(np.abs(area(contours)))
    if len(frames) < _LEAST_FRAMES or not gain or np.ptp(sizes) < 1e-3:
        return contours
    growth = np.diff(sizes)
    sense = np.tanh(2 * (gaussian_matrix(len(growth), 1.0) @ growth) / np.abs(growth).mean())
    missed = gain * tracked_steps(frames, contours, radius) - np.diff(contours, axis=0)
    per_size = sense @ missed / max(sense @ growth, np.ptp(sizes) / 2)
    shares = _MOST_SHARE * doubtfulness(spread, radius)
    return contours + shares * per_size * (sizes - (sizes.max() + sizes.min()) / 2)[:, None]


def tracked_steps(frames: np.ndarray, contours: np.ndarray, radius: float) -> np.ndarray:
    """(frame - 1, point): how far the band about each point moves by the next frame.

    By Lucas and Kanade's method, begun from the contours' own steps.
    """
    walls = smoothed(contours, 1.5)
    band = (walls[..., None] + normals(walls)[..., None] * radius * _BAND_RADII)[:-1]
    images = [blurred(frame, 0.5) for frame in frames]
    steps = smoothed(np.diff(walls, axis=0), 6)
    before, slope_before = _seen(images[:-1], band)
    for _ in range(_ITERATIONS):
        after, slope_after = _seen(images[1:], band + steps[..., None])
        slope, change = (slope_before + slope_after) / 2, before - after
        change += (slope.conj() * steps[..., None]).real - change.mean(axis=-1, keepdims=True)
        energy, skew, pull = (
            smoothed(terms.sum(axis=-1), _ALONG_POINTS)
            for terms in (np.abs(slope) ** 2, slope**2, 2 * slope * change)
        )
        damping = _DAMPING * energy.mean(axis=1, keepdims=True) + 1e-6
        energy, pull = energy + damping, pull + damping * smoothed(steps, 6)
        steps = (energy * pull - skew * pull.conj()) / (energy**2 - np.abs(skew) ** 2)
    return steps


def _seen(images: list[np.ndarray], places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grey level at each image's own places, and its gradient as a complex number."""
    around = (places[..., None] + np.array([0, 0.5, -0.5, 0.5j, -0.5j])).astype(np.complex64)
    grey = np.reshape([sample(*pair) for pair in zip(images, around, strict=True)], around.shape)
    return grey[..., 0], grey[..., 1] - grey[..., 2] + 1j * (grey[..., 3] - grey[..., 4])

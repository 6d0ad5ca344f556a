"""Contours whose points correspond: tracing, numbering, posing and bending them."""

import numpy as np

from endotrace.data.curves import area, evenly_spaced, smoothed

_DENSITY = 8
_TURN_PENALTY = 0.03


def trace(mask: np.ndarray, points: int) -> np.ndarray:
    """The longest level-½ contour of `mask`, evenly spaced, with a positive signed area."""
    from skimage.measure import find_contours

    path = max(find_contours(np.pad(mask, 1), mask.max() / 2), key=len)[:-1] - 1
    contour = evenly_spaced(path[:, 0] + 1j * path[:, 1], points)
    return contour if area(contour) > 0 else contour[::-1]


def centred(contours: np.ndarray) -> np.ndarray:
    return contours - contours.mean(axis=-1, keepdims=True)


def similarity(template: np.ndarray, contours: np.ndarray) -> np.ndarray:
    """(..., 1) scale times rotation that best carries the centred `template` onto each contour."""
    return (contours @ template.conj() / np.vdot(template, template).real)[..., None]


def complex_normal(random: np.random.Generator, *shape: int) -> np.ndarray:
    return random.normal(size=shape) + 1j * random.normal(size=shape)


def shaken(
    contours: np.ndarray, error: float, radius: float, random: np.random.Generator, *, bend: bool
) -> np.ndarray:
    """Each contour moved, turned and scaled, perhaps bent too, by about `error` radii."""
    count, arms = len(contours), centred(contours)
    noise = 0.8 * radius * complex_normal(random, count, 1)
    noise = noise + 0.55 * arms * complex_normal(random, count, 1)
    if bend:
        noise += 0.4 * arms.conj() * complex_normal(random, count, 1)
        noise += 2 * radius * smoothed(complex_normal(random, *contours.shape), 4)
    return contours + error * random.uniform(0.25, 1.5, (count, 1)) * noise


def corresponding(
    masks: list[np.ndarray], directions: np.ndarray, points: int
) -> tuple[np.ndarray, np.ndarray]:
    """The masks' contours, numbered alike, and their centred mean shape.

    A round cavity does not show its own rotation, so each is held near its unit `directions`.
    """
    dense = np.array([trace(mask, points * _DENSITY) for mask in masks])
    starts = np.arange(points * _DENSITY)
    numberings = (starts[:, None] + _DENSITY * np.arange(points)) % len(starts)
    template = centred(dense[0, numberings[0]]) / directions[0]
    for _ in range(3):
        fits = np.array([similarity(template, contour[numberings])[:, 0] for contour in dense])
        scores = np.abs(fits) * (1 - _TURN_PENALTY * np.angle(fits / directions[:, None]) ** 2)
        contours = np.take_along_axis(dense, numberings[scores.argmax(axis=1)], axis=1)
        poses = similarity(template, contours)
        typical = np.abs(poses).mean() * np.exp(1j * np.angle(poses.mean()))
        template = (centred(contours) / poses).mean(axis=0) * typical
    return contours, template


def spline_weights(template: np.ndarray, positions: np.ndarray, stiffness: float) -> np.ndarray:
    """(position, point) weights w such that w @ contour carries `positions`, given in the
    template's plane, along a thin-plate spline; a high `stiffness` makes the map affine."""
    size = np.abs(template).mean()
    knots, targets = template / size, positions.ravel() / size

    def design(z: np.ndarray) -> np.ndarray:
        squared = np.abs(z[:, None] - knots) ** 2
        return np.column_stack([squared * np.log(squared + 1e-12) / 2, z**0, z, -1j * z]).real

    count = len(knots)
    system = np.zeros((count + 3, count + 3))
    system[:count] = design(knots) + stiffness * np.eye(count, count + 3)
    system[count:, :count] = system[:count, count:].T
    return (design(targets) @ np.linalg.inv(system)[:, :count]).astype(np.float32)


def shaken_in_pairs(
    contours: np.ndarray,
    error: float,
    shared: np.ndarray | float,
    radius: float,
    random: np.random.Generator,
    *,
    bend: bool,
) -> np.ndarray:
    """As `shaken`, with that share of the variance common to the two contours of a pair."""
    common = shaken(contours[::2], error, radius, random, bend=bend) - contours[::2]
    own = shaken(contours, error, radius, random, bend=bend) - contours
    return contours + np.sqrt(shared) * np.repeat(common, 2, axis=0) + np.sqrt(1 - shared) * own

"""Further structures, such as myocardium and atrium: a corrective stage around the cavity."""

import warnings
from dataclasses import dataclass

import numpy as np

from endotrace.cascade.contours import shaken, spline_weights
from endotrace.cascade.filters import Pyramid, blurred, pyramid
from endotrace.cascade.kernels import sample, signed_distance
from endotrace.cascade.shape import Shape
from endotrace.data.working import WorkingCase

_PROFILE_RADII = np.array([-0.6, -0.45, -0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.45, 0.6], np.float32)
_VIEWS = 300
_PIXELS_PER_VIEW = 500
_CONTOUR_ERROR_RADII = 0.06
_FAR_SCORE = -4.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A perceptron that names each pixel within `reach` of the cavity, outside it."""

    reach: float
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    """The last layer has one output for each further structure."""


def fit_surroundings(
    cases: list[WorkingCase], shape: Shape, random: np.random.Generator
) -> Surroundings:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    frames = [frame for case in cases for frame in case.sequence.frames]
    masks = [masks for case in cases for masks in case.masks.swapaxes(0, 1)]
    views = np.resize(random.permutation(len(frames)), _VIEWS)
    reach = max(_furthest(masks[view], shape.contours[view]) for view in set(views))
    reach += 0.3 * shape.radius
    contours = shaken(shape.contours[views], _CONTOUR_ERROR_RADII, shape.radius, random, bend=True)
    rows, targets = [], []
    for view, contour in zip(views, contours, strict=True):
        image = pyramid((frames[view] / 255) ** np.exp(0.2 * random.normal()), shape.radius)
        distance = signed_distance(contour, *frames[view].shape, reach)
        region = np.flatnonzero((distance > -reach + 0.5) & (masks[view][0] < 0.5))
        pixels = random.choice(region, _PIXELS_PER_VIEW)
        rows.append(_features(image, contour, distance, pixels, shape))
        targets.append(masks[view][1:].reshape(len(masks[view]) - 1, -1)[:, pixels].T > 0.5)
    perceptron = MLPClassifier(
        (64, 64), alpha=0.05, batch_size=512, max_iter=12, random_state=random.integers(2**31)
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        perceptron.fit(np.vstack(rows), np.vstack(targets).squeeze())
    return Surroundings(float(reach), perceptron.coefs_, perceptron.intercepts_)


def structure_scores(
    model: Surroundings, frame: np.ndarray, contour: np.ndarray, shape: Shape
) -> np.ndarray:
    """(structure, row, column) logits, negative inside the cavity."""
    distance = signed_distance(contour, *frame.shape, model.reach)
    pixels = np.flatnonzero((distance > -model.reach + 0.5) & (distance < 0.3 * shape.radius))
    values = _features(pyramid(frame / 255, shape.radius), contour, distance, pixels, shape)
    for weights, bias in zip(model.weights[:-1], model.biases, strict=False):
        values = np.maximum(values @ weights + bias, 0)
    logits = np.full((len(model.biases[-1]), frame.size), _FAR_SCORE, np.float32)
    logits[:, pixels] = np.maximum(values @ model.weights[-1] + model.biases[-1], _FAR_SCORE).T
    return np.minimum(blurred(logits.reshape(-1, *frame.shape), 0.08 * shape.radius), -distance)


def _furthest(masks: np.ndarray, contour: np.ndarray) -> float:
    distance = signed_distance(contour, *masks.shape[1:], float(max(masks.shape[1:])))
    return -float(distance[(masks[1:] > 0.5).any(axis=0)].min(initial=0))


def _features(
    image: Pyramid, contour: np.ndarray, distance: np.ndarray, pixels: np.ndarray, shape: Shape
) -> np.ndarray:
    """Place in the template, distance from the cavity, and grey profiles across and along it."""
    rows, columns = np.unravel_index(pixels, distance.shape)
    at, radius = rows + 1j * columns, shape.radius
    place = spline_weights(contour[::4] - contour.mean(), at - contour.mean(), 3.0)
    place = place @ shape.template[::4] / radius
    down, right = (slope.ravel()[pixels] for slope in np.gradient(distance))
    outward = -(down + 1j * right) / np.maximum(np.hypot(down, right), 1e-6)
    steps = radius * np.concatenate([_PROFILE_RADII, 1j * _PROFILE_RADII[[0, 2, -3, -1]]])
    positions = (at[:, None] + outward[:, None] * steps).astype(np.complex64)
    near = image[2][np.abs(distance) < 0.3 * radius]
    level, contrast = (near.mean(), near.std() + 0.01) if near.size else (0, 1)
    grey = (sample(image[2], positions).reshape(len(at), len(steps)) - level) / contrast
    depth = distance.ravel()[pixels] / radius
    return np.column_stack(
        [2 * place.real, 2 * place.imag, depth, 3 * np.tanh(2 * depth), grey / 2]
    ).astype(np.float32)

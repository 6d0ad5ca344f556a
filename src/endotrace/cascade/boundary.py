"""The last and hardest problem: where along each normal of a near contour the boundary lies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from endotrace.cascade.augmentation import Copies
from endotrace.cascade.contours import centred, shaken, similarity
from endotrace.cascade.filters import Pyramid, standardised
from endotrace.cascade.kernels import crossings, sample
from endotrace.cascade.network import Network, backward, forward, new_network
from endotrace.cascade.shape import Shape
from endotrace.data.curves import gaussian_matrix, normals, smoothed
from endotrace.settings.path import RefinementSettings

OFFSETS = np.arange(-12, 16, dtype=np.float32)
"""Of a strip's samples from the contour, outward, in steps."""

_STEP_RADII = 0.05
_FILTERS = 8
_REACHES = (1, 2, 4, 8)
_BATCH = 8
_BATCHES_AT_ONCE = 8
_DISTANCE_LOSS = 0.3


@dataclass(frozen=True, eq=False)
class Strips:
    """The image along the normals of smoothed contours."""

    points: np.ndarray
    steps: np.ndarray
    """(contour, point): from one sample to the next."""
    values: np.ndarray
    """(contour, point, offset, 2): against the whole strip, and against the wall nearby."""


def strips_of(images: list[Pyramid], contours: np.ndarray, shape: Shape) -> Strips:
    # Smoothing hides the contour's own detail, so that the network must find it in the image.
    points = smoothed(contours, 4).astype(np.complex64)
    # A wall does not thin in proportion to its cavity, hence the root.
    pitch = _STEP_RADII * shape.radius * np.sqrt(np.abs(similarity(shape.template, points)))
    steps = (normals(points, 2) * pitch).astype(np.complex64)
    positions = points[..., None] + steps[..., None] * OFFSETS
    grey = [sample(image[0], at) for image, at in zip(images, positions, strict=True)]
    whole = standardised(np.reshape(grey, positions.shape), 0.01)
    nearby = gaussian_matrix(points.shape[1], 3, closed=True)
    local = whole - nearby @ whole.mean(axis=2, keepdims=True)
    local /= np.sqrt(nearby @ (local**2).mean(axis=2, keepdims=True) + 0.1)
    return Strips(points, steps, np.stack([whole, local], axis=-1))


def locate(networks: list[Network], strips: Strips) -> tuple[np.ndarray, np.ndarray]:
    """The expected boundary, and its standard deviation in pixels at each point."""
    chances = np.mean([_softmax(forward(net, strips.values)[0]) for net in networks], axis=0)
    mean = chances @ OFFSETS
    spread = np.sqrt(np.maximum(chances @ OFFSETS**2 - mean**2, 1e-4))
    return strips.points + strips.steps * mean, spread * np.abs(strips.steps)


def fit_network(
    copies: Copies,
    shape: Shape,
    settings: RefinementSettings,
    steps: int,
    random: np.random.Generator,
) -> Network:
    """Adam with decoupled weight decay, at a rate that rises for a tenth of the way, then falls."""
    network = new_network(len(OFFSETS), 2, _FILTERS, settings.width, _REACHES, random)
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in network.weights]
    batches = _batches(copies, shape, settings.start_error, random)
    for step, (values, offsets) in zip(range(1, steps + 1), batches, strict=False):
        scores, tape = forward(network, values)
        gradients = backward(network, tape, _loss_slope(scores, offsets))
        rate = settings.learning_rate * min(10 * step / steps, (1 - (step - 1) / steps) / 0.9)
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weights, slope, (mean, square) in zip(network.weights, gradients, moments, strict=True):
            # The small constants keep a dead unit's moments from decaying into denormal numbers.
            mean += 0.1 * (slope + 1e-20 - mean)
            square += 0.01 * (slope * slope + 1e-20 - square)
            weights *= 1 - rate * settings.weight_decay
            weights -= unbiased * mean / (np.sqrt(square) + 1e-8)
    return network


def _batches(
    copies: Copies, shape: Shape, error: float, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Strips about contours as wrong as a cascade's, and the true boundary's offsets in them."""
    plane = np.column_stack([shape.template, shape.template.conj()])
    to_affine = (plane @ np.linalg.pinv(plane)).T
    while True:
        chosen = random.integers(len(copies.contours), size=_BATCH * _BATCHES_AT_ONCE)
        truths = copies.contours[chosen]
        detail = centred(truths) - centred(truths) @ to_affine
        plain = truths - random.random((len(chosen), 1)) * detail
        starts = shaken(plain, error, shape.radius, random, bend=True)
        strips = strips_of([copies.images[index] for index in chosen], starts, shape)
        offsets = crossings(strips.points, strips.steps, truths.astype(np.complex64))
        yield from zip(
            *(np.split(x, _BATCHES_AT_ONCE) for x in (strips.values, offsets)), strict=True
        )


def _loss_slope(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Of cross-entropy against a Gaussian about the truth, plus the expected offset's error."""
    truth, chances = offsets[..., None], _softmax(scores)
    expected = (chances @ OFFSETS)[..., None]
    slope = chances * (1 + _DISTANCE_LOSS * np.sign(expected - truth) * (OFFSETS - expected))
    slope -= _softmax(-0.5 * (OFFSETS - truth) ** 2)
    in_strip = (truth > OFFSETS[0]) & (truth < OFFSETS[-1])
    return slope * (in_strip / np.float32(in_strip.size))


def _softmax(scores: np.ndarray) -> np.ndarray:
    raised = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return raised / raised.sum(axis=-1, keepdims=True)

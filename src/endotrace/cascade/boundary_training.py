"""Training a network to find the boundary in strips."""

from collections.abc import Iterator

import numpy as np

from endotrace.cascade.augmentation import Copies
from endotrace.cascade.boundary import CHANNELS, OFFSETS, softmax, strips_of
from endotrace.cascade.contours import centred, shaken_in_pairs
from endotrace.cascade.kernels import adam_step, crossings
from endotrace.cascade.network import CONTEXT, Inputs, Network, backward, forward, new_network
from endotrace.cascade.pairing import halves, joined, swapped
from endotrace.cascade.shape import Shape
from endotrace.data.curves import smoothed
from endotrace.settings.path import RefinementSettings

_FILTERS = 8
_REACHES = (1, 2, 4, CONTEXT, 8)
_BATCH = 8
_BATCHES_AT_ONCE = 8
_DISTANCE_LOSS = 0.3
_SHARED_ERROR = 0.85


def fit_network(
    copies: Copies,
    shape: Shape,
    settings: RefinementSettings,
    steps: int,
    random: np.random.Generator,
) -> Network:
    """Adam with decoupled weight decay, at a rate that rises for a tenth of the way, then falls."""
    network = new_network(len(OFFSETS), CHANNELS, _FILTERS, settings.width, _REACHES, random)
    moments = [np.zeros((2, weights.size), np.float32) for weights in network.weights]
    batches = _batches(copies, shape, settings, random)
    for step, (inputs, offsets) in zip(range(1, steps + 1), batches, strict=False):
        scores, tape = forward(network, inputs)
        slope = _loss_slope(scores, offsets, settings.motion_loss)
        gradients = backward(network, inputs, tape, slope)
        rate = settings.learning_rate * min(10 * step / steps, (1 - (step - 1) / steps) / 0.9)
        unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for weights, gradient, own in zip(network.weights, gradients, moments, strict=True):
            adam_step(
                weights.ravel(), gradient.ravel(), own, unbiased, rate * settings.weight_decay
            )
    return network


def _batches(
    copies: Copies, shape: Shape, settings: RefinementSettings, random: np.random.Generator
) -> Iterator[tuple[Inputs, np.ndarray]]:
    """Strips about contours as wrong as a cascade's, and the true boundary's offsets in them."""
    plane = np.column_stack([shape.template, shape.template.conj()])
    to_affine = (plane @ np.linalg.pinv(plane)).T
    partners = np.arange(_BATCH * _BATCHES_AT_ONCE) ^ 1
    while True:
        pairs = random.integers(len(copies.moving), size=len(partners) // 2)
        chosen = np.column_stack([2 * pairs, 2 * pairs + 1]).ravel()
        truths = copies.contours[chosen]
        detail = centred(truths) - centred(truths) @ to_affine
        mean, half = halves(truths - np.repeat(random.random((len(pairs), 1)), 2, axis=0) * detail)
        # A cascade understates the motion of subjects that it has not seen.
        missed = settings.missed_motion * (1 + 1.5 * random.normal(size=(len(pairs), 1)))
        shared = np.repeat(np.where(copies.moving[pairs], _SHARED_ERROR, 1), 2)[:, None]
        plain = joined(mean, half * (1 - missed))
        starts = shaken_in_pairs(
            plain, settings.start_error, shared, shape.radius, random, bend=True
        )
        strips = strips_of([copies.images[index] for index in chosen], starts, partners, shape)
        offsets = crossings(strips.points, strips.steps, truths.astype(np.complex64))
        for first in range(0, len(chosen), _BATCH):
            batch = slice(first, first + _BATCH)
            values, motion = strips.inputs.values[batch], strips.inputs.motion[batch]
            yield Inputs(values, motion, partners[:_BATCH]), offsets[batch]


def _loss_slope(scores: np.ndarray, offsets: np.ndarray, motion_loss: float) -> np.ndarray:
    """Of cross-entropy against a Gaussian about the truth, plus the expected offset's error, plus
    the error in the motion between partners: of the whole wall, and of each stretch of it."""
    truth, chances = offsets[..., None], softmax(scores)
    in_strip = (truth > OFFSETS[0]) & (truth < OFFSETS[-1])
    expected = (chances @ OFFSETS)[..., None]
    errors = ((expected - truth) * in_strip)[..., 0]
    motion = errors - swapped(errors)
    of_motion = np.sign(motion.mean(axis=1, keepdims=True)) + np.sign(smoothed(motion, 4))
    push = _DISTANCE_LOSS * np.sign(errors) + motion_loss / 2 * of_motion
    slope = chances * (1 + push[..., None] * (OFFSETS - expected))
    slope -= softmax(-0.5 * (OFFSETS - truth) ** 2)
    return slope * (in_strip / np.float32(in_strip.size))

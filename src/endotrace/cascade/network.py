"""A small network that runs around a contour: strips in, a score for each offset out.

A bank of filters reads the strip, a dense layer sums up each point's profile, and residual layers
mix points that lie further and further apart. Arrays are (strip, point, ...).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

_FILTER_LENGTH = 6
_FILTER_STRIDE = 2
_PLACE_HARMONICS = 8


@dataclass(frozen=True, eq=False)
class Network:
    weights: list[np.ndarray]
    """(input + 1, output) for each layer; the last row is the bias."""
    reaches: tuple[int, ...]
    """How many points away each residual layer looks."""


def new_network(
    offsets: int,
    channels: int,
    filters: int,
    width: int,
    reaches: tuple[int, ...],
    random: np.random.Generator,
) -> Network:
    shapes = [
        (3 * _FILTER_LENGTH * channels, filters),
        (offsets // _FILTER_STRIDE * filters + 2 * _PLACE_HARMONICS, width),
        *[(3 * width, width)] * len(reaches),
        (width, offsets),
    ]
    weights = [random.uniform(-1, 1, (n + 1, m)).astype(np.float32) / n**0.5 for n, m in shapes]
    return Network(weights, reaches)


Tape = list[tuple[np.ndarray, np.ndarray]]
"""Each layer's input and output, kept for the gradient."""


def forward(network: Network, strips: np.ndarray) -> tuple[np.ndarray, Tape]:
    """(strip, point, offset) scores for (strip, point, offset, channel) `strips`."""
    count, points = strips.shape[:2]
    tape: Tape = []

    def layer(inputs: np.ndarray, rectify: bool = True) -> np.ndarray:
        weights = network.weights[len(tape)]
        inputs = inputs.reshape(-1, len(weights) - 1)
        outputs = inputs @ weights[:-1]
        outputs += weights[-1]
        if rectify:
            np.maximum(outputs, 0, out=outputs)
        tape.append((inputs, outputs))
        return outputs.reshape(count, points, -1)

    filtered = layer(strips.reshape(count, -1).take(_windows(*strips.shape[1:]), axis=1))
    places = np.broadcast_to(_places(points), (count, points, 2 * _PLACE_HARMONICS))
    state = layer(np.concatenate([filtered, places], axis=2))
    for reach in network.reaches:
        state = state + layer(state.take(_neighbours(points, reach), axis=1))
    return layer(state, rectify=False), tape


def backward(network: Network, tape: Tape, slope: np.ndarray) -> list[np.ndarray]:
    """The gradient in the weights of a loss whose gradient in the scores is `slope`."""
    count, points = slope.shape[:2]
    gradients: list[np.ndarray] = []

    def layer(slope: np.ndarray, rectified: bool = True) -> np.ndarray:
        index = len(tape) - 1 - len(gradients)
        inputs, outputs = tape[index]
        slope = slope.reshape(outputs.shape)
        if rectified:
            slope = slope * (outputs > 0)
        bias = np.ones(len(slope), slope.dtype) @ slope
        gradients.append(np.vstack([inputs.T @ slope, bias]))
        return (
            (slope @ network.weights[index][:-1].T).reshape(count, points, -1) if index else slope
        )

    slope = layer(slope, rectified=False)
    for reach in reversed(network.reaches):
        taps = layer(slope).reshape(count, points, 3, -1)
        before, _, after = _neighbours(points, reach).T
        slope = slope + taps[:, after, 0] + taps[:, :, 1] + taps[:, before, 2]
    layer(layer(slope)[..., : -2 * _PLACE_HARMONICS])
    return gradients[::-1]


@cache
def _neighbours(points: int, reach: int) -> np.ndarray:
    return (np.arange(points)[:, None] + [-reach, 0, reach]) % points


@cache
def _windows(points: int, offsets: int, channels: int) -> np.ndarray:
    """Flat indices of every filter window: closed along the contour, clamped across it."""
    across = np.arange(0, offsets, _FILTER_STRIDE)[:, None] + np.arange(_FILTER_LENGTH)
    across = np.clip(across - (_FILTER_LENGTH - _FILTER_STRIDE) // 2, 0, offsets - 1)
    pixels = _neighbours(points, 1)[:, None, :, None] * offsets + across[:, None, :]
    return (pixels[..., None] * channels + np.arange(channels)).ravel()


@cache
def _places(points: int) -> np.ndarray:
    """Where each point lies on the wall, so that each wall may look its own way."""
    angles = 2 * np.pi * np.outer(np.arange(points), np.arange(1, _PLACE_HARMONICS + 1)) / points
    return np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)

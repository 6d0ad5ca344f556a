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

CONTEXT = 0
"""In place of a reach: a layer that sees the whole wall, and the same point of the partner."""


@dataclass(frozen=True, eq=False)
class Network:
    weights: list[np.ndarray]
    """(input + 1, output) for each layer; the last row is the bias."""
    reaches: tuple[int, ...]
    """How many points away each residual layer looks."""


@dataclass(frozen=True, eq=False)
class Inputs:
    values: np.ndarray
    """(strip, point, offset, channel). The last channel is the change from the partner's image."""
    motion: np.ndarray
    """(strip, point): where the partner's contour lies along the strip."""
    partners: np.ndarray
    """The index of each strip's partner. In training, partners are mutual."""


def new_network(
    offsets: int,
    channels: int,
    filters: int,
    width: int,
    reaches: tuple[int, ...],
    random: np.random.Generator,
) -> Network:
    """What comes from the partner starts at no weight, and so stays unused if none is ever seen."""
    shapes = [
        (3 * _FILTER_LENGTH * channels, filters),
        (offsets // _FILTER_STRIDE * filters + 2 * _PLACE_HARMONICS + 1, width),
        *[(3 * width, width)] * len(reaches),
        (width, offsets),
    ]
    weights = [random.uniform(-1, 1, (n + 1, m)).astype(np.float32) / n**0.5 for n, m in shapes]
    weights[0][channels - 1 : -1 : channels] = weights[1][-2] = 0
    for layer, reach in zip(weights[2:], reaches, strict=False):
        layer[2 * width : -1] *= reach != CONTEXT
    return Network(weights, reaches)


Tape = list[tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Each layer's dense weights, input and output, kept for the gradient."""


def forward(network: Network, inputs: Inputs) -> tuple[np.ndarray, Tape]:
    """(strip, point, offset) scores."""
    count, points, offsets, channels = inputs.values.shape
    dense = [_unrolled(network.weights[0], offsets, channels), *network.weights[1:]]
    tape: Tape = []

    def layer(seen: np.ndarray, rectify: bool = True) -> np.ndarray:
        weights = dense[len(tape)]
        seen = seen.reshape(-1, len(weights) - 1)
        outputs = seen @ weights[:-1]
        outputs += weights[-1]
        if rectify:
            np.maximum(outputs, 0, out=outputs)
        tape.append((weights, seen, outputs))
        return outputs.reshape(count, points, -1)

    filtered = layer(inputs.values.take(_neighbours(points, 1), axis=1))
    places = np.broadcast_to(_places(points), (count, points, 2 * _PLACE_HARMONICS))
    state = layer(np.concatenate([filtered, places, inputs.motion[..., None]], axis=2))
    for reach in network.reaches:
        if reach == CONTEXT:
            whole = np.broadcast_to(state.mean(axis=1, keepdims=True), state.shape)
            taps = np.concatenate([state, whole, state[inputs.partners] - state], axis=2)
        else:
            taps = state.take(_neighbours(points, reach), axis=1)
        state = state + layer(taps)
    return layer(state, rectify=False), tape


def backward(network: Network, inputs: Inputs, tape: Tape, slope: np.ndarray) -> list[np.ndarray]:
    """The gradient in the weights of a loss whose gradient in the scores is `slope`."""
    count, points, offsets, channels = inputs.values.shape
    gradients: list[np.ndarray] = []

    def layer(slope: np.ndarray, rectified: bool = True) -> np.ndarray:
        index = len(tape) - 1 - len(gradients)
        weights, seen, outputs = tape[index]
        slope = slope.reshape(outputs.shape)
        if rectified:
            slope = slope * (outputs > 0)
        bias = np.ones(len(slope), slope.dtype) @ slope
        gradients.append(np.vstack([seen.T @ slope, bias]))
        return (slope @ weights[:-1].T).reshape(count, points, -1) if index else slope

    slope = layer(slope, rectified=False)
    for reach in reversed(network.reaches):
        first, middle, last = np.moveaxis(layer(slope).reshape(count, points, 3, -1), 2, 0)
        if reach == CONTEXT:
            slope = (
                slope + first + middle.mean(axis=1, keepdims=True) + last[inputs.partners] - last
            )
        else:
            before, _, after = _neighbours(points, reach).T
            slope = slope + first[:, after] + middle + last[:, before]
    layer(layer(slope)[..., : -2 * _PLACE_HARMONICS - 1])
    return [_rolled(gradients[-1], offsets, channels), *gradients[-2::-1]]


def _unrolled(filters: np.ndarray, offsets: int, channels: int) -> np.ndarray:
    """The filters at every place along the strip, as one dense layer: that is the quicker."""
    taps, count = _taps(offsets), filters.shape[1]
    placed = taps @ filters[:-1].reshape(3, _FILTER_LENGTH, -1)
    placed = placed.reshape(3, offsets, -1, channels, count).swapaxes(2, 3)
    bias = np.tile(filters[-1], offsets // _FILTER_STRIDE)
    return np.vstack([placed.reshape(-1, len(bias)), bias])


def _rolled(gradient: np.ndarray, offsets: int, channels: int) -> np.ndarray:
    """The gradient in the filters, from that in their `_unrolled` layer."""
    taps, places = _taps(offsets), offsets // _FILTER_STRIDE
    placed = gradient[:-1].reshape(3, offsets, channels, places, -1).swapaxes(2, 3)
    bias = gradient[-1].reshape(places, -1).sum(axis=0)
    return np.vstack([(taps.T @ placed.reshape(3, len(taps), -1)).reshape(-1, len(bias)), bias])


@cache
def _taps(offsets: int) -> np.ndarray:
    """(offset and place, tap): 1 where that tap of a filter reads that offset; ends are clamped."""
    read = np.arange(0, offsets, _FILTER_STRIDE)[:, None] + np.arange(_FILTER_LENGTH)
    read = np.clip(read - (_FILTER_LENGTH - _FILTER_STRIDE) // 2, 0, offsets - 1)
    return (np.arange(offsets)[:, None, None] == read).reshape(-1, _FILTER_LENGTH).astype("f4")


@cache
def _neighbours(points: int, reach: int) -> np.ndarray:
    return (np.arange(points)[:, None] + [-reach, 0, reach]) % points


@cache
def _places(points: int) -> np.ndarray:
    """Where each point lies on the wall, so that each wall may look its own way."""
    angles = 2 * np.pi * np.outer(np.arange(points), np.arange(1, _PLACE_HARMONICS + 1)) / points
    return np.hstack([np.cos(angles), np.sin(angles)]).astype(np.float32)

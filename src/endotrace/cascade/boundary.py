"""The last and hardest problem: where along each normal of a near contour the boundary lies."""

from dataclasses import dataclass

import numpy as np

from endotrace.cascade.contours import similarity
from endotrace.cascade.filters import standardised
from endotrace.cascade.kernels import sample
from endotrace.cascade.network import Inputs, Network, forward
from endotrace.cascade.shape import Shape
from endotrace.data.curves import gaussian_matrix, normals, smoothed

OFFSETS = np.arange(-12, 16, dtype=np.float32)
"""Of a strip's samples from the contour, outward, in steps."""
CHANNELS = 3
"""The grey level against the whole strip, against the wall nearby, and against the partner's."""

_STEP_RADII = 0.05
_USUAL_MOTION_STEPS = 5


@dataclass(frozen=True, eq=False)
class Strips:
    """The image along the normals of smoothed contours."""

    points: np.ndarray
    steps: np.ndarray
    """(contour, point): from one sample to the next."""
    inputs: Inputs


def strips_of(
    images: list[np.ndarray], contours: np.ndarray, partners: np.ndarray, shape: Shape
) -> Strips:
    # Smoothing hides the contour's own detail, so that the network must find it in the image.
    points = smoothed(contours, 4).astype(np.complex64)
    # A wall does not thin in proportion to its cavity, hence the root.
    pitch = _STEP_RADII * shape.radius * np.sqrt(np.abs(similarity(shape.template, points)))
    steps = (normals(points, 2) * pitch).astype(np.complex64)
    positions = points[..., None] + steps[..., None] * OFFSETS
    grey, other = (
        np.reshape([sample(images[k], at) for k, at in sampled], positions.shape)
        for sampled in (enumerate(positions), zip(partners, positions, strict=True))
    )
    whole = standardised(grey, 0.01)
    nearby = gaussian_matrix(points.shape[1], 3, closed=True)
    local = whole - nearby @ whole.mean(axis=2, keepdims=True)
    local /= np.sqrt(nearby @ (local**2).mean(axis=2, keepdims=True) + 0.1)
    change = (grey - other) / (grey.std(axis=(1, 2), keepdims=True) + 0.01)
    motion = ((points[partners] - points) / (steps + 1e-9)).real / _USUAL_MOTION_STEPS
    return Strips(points, steps, Inputs(np.stack([whole, local, change], -1), motion, partners))


def locate(networks: list[Network], strips: Strips) -> tuple[np.ndarray, np.ndarray]:
    """The expected boundary, and its standard deviation in pixels at each point."""
    chances = np.mean([softmax(forward(net, strips.inputs)[0]) for net in networks], axis=0)
    mean = chances @ OFFSETS
    spread = np.sqrt(np.maximum(chances @ OFFSETS**2 - mean**2, 1e-4))
    return strips.points + strips.steps * mean, spread * np.abs(strips.steps)


def softmax(scores: np.ndarray) -> np.ndarray:
    raised = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return raised / raised.sum(axis=-1, keepdims=True)

"""Carrying a wall as a whole to pins that are too far away for bending to explain."""

import numpy as np

from endotrace.data.curves import area, nearest_on

_FAR_RADII = 0.6
_STARTS = 8
_STEPS = 12
_MOST_PINS = 24
_PIN_ERROR_RADII = 0.1
_POSE_ERRORS = (3.0, 3.0, 0.2, 0.2)
"""Of the move down and across, in radii; of the log scale; and of the turn."""


def far_move(curves: np.ndarray, frames: np.ndarray, pins: np.ndarray) -> tuple[complex, complex]:
    """(turn, shift) such that `turn * curves + shift` lies near the pins; (1, 0) if it does now."""
    radius, middle = float(np.sqrt(np.abs(area(curves)).mean() / np.pi)), curves.mean()
    if np.abs(nearest_on(curves[frames], pins)[1] - pins).max() < _FAR_RADII * radius:
        return 1, 0
    some = np.unique(np.linspace(0, len(pins) - 1, _MOST_PINS).astype(int))
    walls, targets = (curves[frames[some], ::2] - middle) / radius, (pins[some] - middle) / radius
    around = np.exp(2j * np.pi * np.arange(_STARTS) / _STARTS)
    starts = np.array([0, targets.mean(), *(targets.mean() + around)])
    _, turn, shift = min((_fitted(walls, targets, start) for start in starts), key=lambda f: f[0])
    return turn, middle * (1 - turn) + radius * shift


def _fitted(walls: np.ndarray, pins: np.ndarray, shift: complex) -> tuple[float, complex, complex]:
    """The cost, turn and shift at which iterating on the nearest points ends."""
    pose, stiffness = np.array([shift.real, shift.imag, 0, 0]), 1 / np.array(_POSE_ERRORS) ** 2
    for _ in range(_STEPS):
        shift, turn = complex(*pose[:2]), np.exp(complex(*pose[2:]))
        nearest = nearest_on(turn * walls + shift, pins)[1]
        misses = np.abs(pins - nearest) / _PIN_ERROR_RADII
        cost = misses @ misses + stiffness @ pose**2
        toward = np.exp(-1j * np.angle(pins - nearest))
        levers = [toward, 1j * toward, (nearest - shift) * toward, 1j * (nearest - shift) * toward]
        slopes = np.real(levers) / _PIN_ERROR_RADII
        curvature = slopes @ slopes.T + np.diag(stiffness + 1)
        pose = pose + np.linalg.solve(curvature, slopes @ misses - stiffness * pose)
    return float(cost), complex(turn), shift

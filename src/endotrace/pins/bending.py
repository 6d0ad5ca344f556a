"""The wall that pins make most likely, under the errors of `data.doubt`.

Curves and spreads are (frame, point), and pins are complex like the curves, in the same unit.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from endotrace.data.curves import area, nearest_on, normals, sides
from endotrace.data.doubt import LEAST_SPREAD_RADII, AreaDoubt, along_wall, between_frames

_PIN_ERROR_RADII = 0.002
_NORMAL_REACH = 4
_STEPS = 8
_LEAST_FACING = 0.5
_NEAR_ENOUGH_RADII = 0.002
_FRAMES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Bent:
    curves: np.ndarray
    spread: np.ndarray
    area_doubt: AreaDoubt


def bent(curves: np.ndarray, spread: np.ndarray, frames: np.ndarray, pins: np.ndarray) -> Bent:
    """Each point moves along its normal. A pin belongs to whichever place on the wall ends up
    nearest to it, so that place and the wall are found in turn."""
    radii = np.sqrt(np.abs(area(curves)) / np.pi)[:, None]
    spread, radius = np.maximum(spread, LEAST_SPREAD_RADII * radii), float(radii.mean())
    doubt, count = AreaDoubt.of(curves, spread), curves.shape[1]
    in_time = between_frames(doubt.phases, np.arange(len(curves)), frames)
    outward, own = normals(curves, _NORMAL_REACH), np.arange(len(pins))
    moves = np.zeros(curves.shape)
    for step in range(_STEPS):
        current = (curves + outward * moves)[frames]
        places, nearest = nearest_on(current, pins)
        if step and np.abs(pins - nearest).max() < _NEAR_ENOUGH_RADII * radius:
            break
        # A pin sees the two points beside it: (pin, 2) of them, and how much of each.
        beside = (places.astype(int)[:, None] + [0, 1]) % count
        shares = np.column_stack([1 - places % 1, places % 1])
        seen = shares * spread[frames[:, None], beside]
        whole = along_wall(np.arange(count) / count, np.arange(count) / count)
        along = np.einsum("pkb,kb->pk", whole[:, beside], seen)
        among = np.einsum("jb,jbk->jk", seen, along[beside]) * in_time[frames]
        root = linalg.cholesky(among + (_PIN_ERROR_RADII * radius) ** 2 * np.eye(len(pins)), True)

        ways = (shares * outward[frames[:, None], beside]).sum(axis=1)
        across = -1j * sides(current)[own, beside[:, 0]]
        across /= np.maximum(np.abs(across), 1e-9)
        facing = (ways * across.conj()).real
        straight = ((pins - nearest) * ways.conj()).real
        oblique = ((pins - nearest) * across.conj()).real / np.maximum(facing, _LEAST_FACING)
        misses = np.where(facing > _LEAST_FACING, oblique, straight)
        wanted = (shares * moves[frames[:, None], beside]).sum(axis=1) + misses
        moves = spread * (in_time * linalg.cho_solve((root, True), wanted) @ along.T)

    whiten = linalg.solve_triangular(root, np.eye(len(pins)), lower=True).T
    chunks = np.split(in_time, range(_FRAMES_AT_ONCE, len(curves), _FRAMES_AT_ONCE))
    known = np.concatenate([((t[:, None] * along @ whiten) ** 2).sum(axis=2) for t in chunks])
    return Bent(
        curves + outward * moves,
        spread * np.sqrt(np.maximum(1 - known, 0)),
        replace(doubt, explained=(doubt.levers @ along * in_time) @ whiten),
    )

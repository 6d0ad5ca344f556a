"""What a clip looks like around its cavity, and how that departs from the training clips."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import ndimage

from endotrace.data.labels import bounding_box
from endotrace.data.working import WorkingSequence
from endotrace.quality.cavity_shape import CavityShape

_MOST_FRAMES = 4
_PATCH_SIDE = 48
_PATCH_RADII = 2.4
_PATCH = _PATCH_RADII * ((2 * np.indices((_PATCH_SIDE, _PATCH_SIDE)) + 1) / _PATCH_SIDE - 1)
_DISC = np.hypot(*_PATCH) < _PATCH_RADII
_SPECKLE_AND_GAIN_SIGMAS = (0.8, 6)
_TEXTURE_REACH_PX = 60
_LAGS_PX = (1, 2, 4, 8, 16)
_GAUSSIAN_EDGINESS = np.log(np.pi / 2)
_LEAST_EDGINESS = 0.05
_OUTLINE_SIDE = 24


@dataclass(frozen=True, eq=False)
class Look:
    """Patches are sampled so that the cavity's ellipse is the unit disc, and are never turned."""

    layout: np.ndarray
    """A patch of grey levels, in which the sector's edge shows."""
    anatomy: np.ndarray
    """A patch of the walls and chambers, without that edge and without slow changes of gain."""
    grain: np.ndarray
    """The log of how much the mean grey step grows as its lag doubles, down and across."""
    edginess: float
    """The log of how far the steps' tails exceed those of Gaussian noise, however smooth."""
    outline: np.ndarray
    """The sector, shrunk to a small square."""


def look_of(sequence: WorkingSequence, shapes: dict[int, CavityShape]) -> Look:
    """The mean over a few of the frames that have a cavity; `shapes` holds theirs, by frame."""
    frames = list(shapes)
    chosen = np.unique(np.linspace(0, len(frames) - 1, _MOST_FRAMES).round().astype(int))
    outline, looks = outline_of(sequence.sector), []
    for frame in (frames[k] for k in chosen):
        seen = sequence.frames[frame], sequence.sector, shapes[frame]
        looks.append(Look(*_patches(*seen), *_texture(*seen), outline))
    return mean_look(looks)


def mean_look(looks: list[Look]) -> Look:
    return Look(*(np.mean([getattr(look, f.name) for look in looks], axis=0) for f in fields(Look)))


def departures(look: Look, typical: Look) -> dict[str, float]:
    """Each is 0 for a perfect likeness. `layout` and `anatomy` are one minus a correlation."""
    turned = [np.rot90(side, k) for side in (look.outline, look.outline.T) for k in range(4)]
    misfits = [np.abs(outline - typical.outline).mean() for outline in turned]
    return {
        "layout": 1 - float(np.vdot(unit_patch(look.layout), unit_patch(typical.layout))),
        "anatomy": 1 - float(np.vdot(unit_patch(look.anatomy), unit_patch(typical.anatomy))),
        "grain": float(np.sqrt(np.mean((look.grain - typical.grain) ** 2))),
        "edginess": float(abs(look.edginess - typical.edginess)),
        "orientation": float(misfits[0] - min(misfits)),
    }


def _patches(
    frame: np.ndarray, sector: np.ndarray, shape: CavityShape
) -> tuple[np.ndarray, np.ndarray]:
    points = shape.centre[:, None, None] + np.tensordot(shape.stretch, _PATCH, 1)
    seen = ndimage.map_coordinates(sector, points, order=0, output=float)
    grey = ndimage.map_coordinates(frame, points, order=1, output=float) * seen
    blurred = (
        ndimage.gaussian_filter([grey, seen], sigma, axes=(1, 2))
        for sigma in _SPECKLE_AND_GAIN_SIGMAS
    )
    fine, coarse = (total / np.maximum(weight, 1e-6) for total, weight in blurred)
    return unit_patch(fine * seen), unit_patch((fine - coarse) * seen)


def unit_patch(patch: np.ndarray) -> np.ndarray:
    """With mean 0 and norm 1 within the disc; a flat patch gives 0."""
    patch = (patch - patch[_DISC].mean()) * _DISC
    return patch / (np.linalg.norm(patch) + 1e-6)


def _texture(frame: np.ndarray, sector: np.ndarray, shape: CavityShape) -> tuple[np.ndarray, float]:
    reach = _TEXTURE_REACH_PX
    box = tuple(slice(max(middle - reach, 0), middle + reach) for middle in map(int, shape.centre))
    sums = np.ones((3, 2, len(_LAGS_PX)))
    for axis, (grey, seen) in enumerate([(frame[box], sector[box]), (frame[box].T, sector[box].T)]):
        for index, lag in enumerate(_LAGS_PX):
            steps = np.abs(grey[lag:] - grey[:-lag])[seen[lag:] & seen[:-lag]]
            sums[:, axis, index] += len(steps), steps.sum(), steps @ steps
    count, total, squares = sums
    excess = np.log(count * squares / total**2).mean() - _GAUSSIAN_EDGINESS
    return np.diff(np.log(total / count)), float(np.log(max(excess, 0) + _LEAST_EDGINESS))


def outline_of(sector: np.ndarray) -> np.ndarray:
    tight = sector[bounding_box(sector)] if sector.any() else sector
    middles = (np.arange(_OUTLINE_SIDE) + 0.5) / _OUTLINE_SIDE
    return tight[np.ix_(*((middles * side).astype(int) for side in tight.shape))].astype(float)

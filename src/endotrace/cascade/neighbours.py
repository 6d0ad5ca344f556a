"""The epicardium and the atrium: contours that start from the cavity's, and stay attached to it."""

from dataclasses import dataclass, replace

import numpy as np

from endotrace.cascade.contours import similarity, spline_weights
from endotrace.cascade.ensemble import Ensemble
from endotrace.cascade.shape import Shape
from endotrace.data.contours import MYOCARDIUM
from endotrace.data.curves import correlation_along, nearest_on, normals
from endotrace.data.working import WorkingCase

_STIFFNESS = 3.0
_TOUCHING_PX = 1.2
_OVERLAP_PX = 0.3
"""Into the cavity, whose mask then covers it, so that no sliver is left between the two."""
_DEPARTURE_RADII = 0.1


@dataclass(frozen=True, eq=False)
class Neighbour:
    place: int
    """Among the structures, from 0 for the cavity."""
    ensemble: Ensemble
    carried: np.ndarray
    """(point, cavity point): times the cavity's contour, this gives the usual contour beside it."""
    attached: np.ndarray
    """The points that lie on the cavity's contour, as along the mitral plane."""
    encloses: bool
    """Whether it runs around the cavity, a wall's thickness away."""


def enclosed_cases(
    cases: list[WorkingCase], place: int, name: str
) -> tuple[list[WorkingCase], np.ndarray]:
    """With what the structure's contour encloses in the cavity's place, in the frames that trace
    the structure; and which of all the cases' frames those are."""
    own, used = [], []
    for case in cases:
        kept = (case.masks[place] > 0.5).any(axis=(1, 2))
        inside = case.masks[place] + case.cavity * (name == MYOCARDIUM)
        sequence = replace(case.sequence, frames=case.sequence.frames[kept])
        own += [replace(case, sequence=sequence, masks=inside[None, kept])] * bool(kept.any())
        used.append(kept)
    return own, np.concatenate(used)


def usual_place(
    own: Shape, cavities: np.ndarray, template: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`Neighbour.carried` and `.attached`, from the two training contours of each frame."""
    pairs = list(zip(own.contours, cavities, strict=True))
    in_template = [
        spline_weights(cavity - cavity.mean(), contour - cavity.mean(), _STIFFNESS) @ template
        for contour, cavity in pairs
    ]
    gaps = [np.abs(_onto(contour, cavity) - contour) for contour, cavity in pairs]
    carried = spline_weights(template, np.mean(in_template, axis=0), _STIFFNESS)
    return carried, np.flatnonzero(np.median(gaps, axis=0) < _TOUCHING_PX)


def start_beside(neighbour: Neighbour, cavities: np.ndarray) -> np.ndarray:
    """Its template where the cavity's mean contour puts it. Only a wall scales with the cavity."""
    template, usual = neighbour.ensemble.shape.template, neighbour.carried @ cavities.mean(axis=0)
    pose = similarity(template, usual)
    placed = template * (pose if neighbour.encloses else np.exp(1j * np.angle(pose)))
    anchor = neighbour.attached if len(neighbour.attached) and not neighbour.encloses else np.s_[:]
    return placed + (usual - placed)[anchor].mean()


def anchored(
    neighbour: Neighbour, found: np.ndarray, spread: np.ndarray, cavities: np.ndarray
) -> np.ndarray:
    """With its attached points on the cavity, and the wall beside them following."""
    if neighbour.encloses:
        found = _with_usual_thickness(neighbour, found, spread, cavities)
    if not len(attached := neighbour.attached):
        return found
    targets = np.array([_onto(*pair) for pair in zip(found[:, attached], cavities, strict=True)])
    targets += _OVERLAP_PX * normals(found)[:, attached] * (-1 if neighbour.encloses else 1)
    nearness = correlation_along(found.shape[1], 2.0)[:, attached]
    shares = nearness / np.maximum(nearness.sum(axis=1, keepdims=True), 1)
    moved = found + (targets - found[:, attached]) @ shares.T
    moved[:, attached] = targets
    return moved


def _with_usual_thickness(
    neighbour: Neighbour, found: np.ndarray, spread: np.ndarray, cavities: np.ndarray
) -> np.ndarray:
    """The epicardium is often out of sight. There it keeps the thickness that it has elsewhere."""
    points, outward = found.shape[1], normals(found)
    departure = ((found - cavities @ neighbour.carried.T) * outward.conj()).real
    kernel = (_DEPARTURE_RADII * neighbour.ensemble.shape.radius) ** 2
    kernel = kernel * (1 + correlation_along(points, 6) / 4) / 4
    noisy = kernel + 4 * spread[..., None] ** 2 * np.eye(points)
    believed = (kernel @ np.linalg.solve(noisy, departure[..., None]))[..., 0]
    return found + outward * (believed - departure)


def _onto(points: np.ndarray, cavity: np.ndarray) -> np.ndarray:
    return nearest_on(np.broadcast_to(cavity, (len(points), len(cavity))), points)[1]

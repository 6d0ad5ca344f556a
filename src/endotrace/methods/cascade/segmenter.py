"""Segmenting with `path`: find the cavity, then its pose, its shape and its boundary."""

import numpy as np

from endotrace.cascade import fusion
from endotrace.cascade.ensemble import Ensemble, Traced, traced
from endotrace.cascade.kernels import signed_distance
from endotrace.cascade.neighbours import anchored, start_beside
from endotrace.cascade.search import find_start
from endotrace.cascade.structures import structure_scores
from endotrace.cascade.tracking import with_tracking
from endotrace.data.curves import rounded
from endotrace.data.working import Estimate, Wall, WorkingSequence
from endotrace.methods.cascade.training import Structures
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings

_SCORE_REACH_PX = 4.0


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    cavity = Ensemble(parts["shape"], parts["cascades"].members, parts["networks"].members)
    return estimate(sequence, settings, cavity, parts["structures"])


def estimate(
    sequence: WorkingSequence, settings: Settings, cavity: Ensemble, structures: Structures
) -> Estimate:
    """The diagnostics are, per frame and in radii, the networks' mean standard deviation
    (`uncertainty`) and how far the cascades' contours lie from the result (`disagreement`)."""
    frames, shape = sequence.frames, cavity.shape
    start = find_start(sequence, shape, cavity.cascades[0], cavity.networks[0])
    own = traced(cavity, frames, start)
    contours = _in_time(own, shape.radius, settings)
    gain = settings.fusion.tracking_gain
    contours = with_tracking(frames, contours, own.spread, shape.radius, gain)
    if sequence.clicks and settings.fusion.centre_click:
        click = complex(*sequence.clicks.centre)
        contours = fusion.with_centre_click(contours, own.spread, click, shape.click_error)
    walls = {0: Wall(rounded(contours), rounded(own.spread))}
    scores = {0: _inside(walls[0], frames)}
    for neighbour in structures.neighbours:
        other = traced(neighbour.ensemble, frames, start_beside(neighbour, contours))
        found = _in_time(other, neighbour.ensemble.shape.radius, settings)
        found = anchored(neighbour, found, other.spread, contours)
        walls[neighbour.place] = Wall(rounded(found), rounded(other.spread))
        scores[neighbour.place] = np.minimum(_inside(walls[neighbour.place], frames), -scores[0])
    if model := structures.surroundings:
        pairs = zip(frames, contours, strict=True)
        further = np.stack([structure_scores(model, *pair, shape) for pair in pairs], axis=1)
        places = [place for place in range(len(scores) + len(further)) if place not in scores]
        scores |= dict(zip(places, further, strict=True))
    diagnostics = {
        "uncertainty": own.spread.mean(axis=1) / shape.radius,
        "disagreement": own.scatter.mean(axis=1) / shape.radius,
    }
    stacked = np.array([scores[place] for place in sorted(scores)])
    return Estimate(stacked, diagnostics=diagnostics, walls=walls)


def _in_time(own: Traced, radius: float, settings: Settings) -> np.ndarray:
    contours = own.found if settings.fusion.boundary else own.rough
    contours = fusion.with_full_stroke(contours, own.spread, radius, settings.fusion.shortfall)
    return fusion.steadied(contours, own.spread, radius, settings.fusion.steadiness)


def _inside(wall: Wall, frames: np.ndarray) -> np.ndarray:
    return np.array([signed_distance(c, *frames.shape[1:], _SCORE_REACH_PX) for c in wall.curves])

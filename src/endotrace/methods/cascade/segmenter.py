"""Segmenting with `path`: find the cavity, then its pose, its shape and its boundary."""

import numpy as np

from endotrace.cascade import fusion
from endotrace.cascade.boundary import locate, strips_of
from endotrace.cascade.filters import pyramid
from endotrace.cascade.kernels import signed_distance
from endotrace.cascade.regression import run_cascade
from endotrace.cascade.search import find_start
from endotrace.cascade.shape import Shape
from endotrace.cascade.structures import structure_scores
from endotrace.data.curves import rounded
from endotrace.data.working import Estimate, Wall, WorkingSequence
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings

_FRAMES_AT_ONCE = 16
_SCORE_REACH_PX = 4.0


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    """The diagnostics are, per frame and in radii, the networks' mean standard deviation
    (`uncertainty`) and how far the cascades' contours lie from the result (`disagreement`)."""
    shape: Shape = parts["shape"]
    frames, radius = sequence.frames, shape.radius
    start = find_start(sequence, shape, parts["cascades"].members[0], parts["networks"].members[0])
    chunks = np.split(frames, range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE))
    traced = zip(*(_traced(chunk, start, parts) for chunk in chunks), strict=True)
    rough, found, spreads = (np.concatenate(pieces, axis=1) for pieces in traced)
    contours, spread = rough.mean(axis=0), spreads.mean(axis=0)
    if settings.fusion.boundary:
        contours = fusion.with_shape_prior(found.mean(axis=0), spread, contours, radius)
    contours = fusion.steadied(contours, spread, radius, settings.fusion.steadiness)
    if sequence.clicks and settings.fusion.centre_click:
        click = complex(*sequence.clicks.centre)
        contours = fusion.with_centre_click(contours, spread, click, shape.click_error)
    outlines = rounded(contours)
    cavity = [signed_distance(line, *frames.shape[1:], _SCORE_REACH_PX) for line in outlines]
    scores = np.array(cavity)[None]
    if model := parts["structures"].surroundings:
        further = [
            structure_scores(model, *pair, shape)
            for pair in zip(frames, outlines[:, ::2], strict=True)
        ]
        scores = np.concatenate([scores, np.stack(further, axis=1)])
    diagnostics = {
        "uncertainty": spread.mean(axis=1) / radius,
        "disagreement": np.abs(rough - contours).mean(axis=(0, 2)) / radius,
    }
    return Estimate(scores, diagnostics=diagnostics, walls={0: Wall(outlines, rounded(spread))})


def _traced(frames: np.ndarray, start: np.ndarray, parts: Parts) -> tuple[np.ndarray, ...]:
    """(cascade, frame, point): each cascade's contours, the boundaries found from them, and the
    spread of those."""
    shape: Shape = parts["shape"]
    images = [pyramid(frame / 255, shape.radius) for frame in frames]
    starts = np.tile(start, (len(frames), 1))
    rough = [
        run_cascade(steps, images, starts, shape.template) for steps in parts["cascades"].members
    ]
    found = [locate(parts["networks"].members, strips_of(images, one, shape)) for one in rough]
    return np.array(rough), *map(np.array, zip(*found, strict=True))

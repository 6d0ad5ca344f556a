"""Quality flags: scores of a segmentation, each held against a limit from the training set."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.quality.cavity_shape import CavityShape, largest_step, shape_of, single_cavities
from endotrace.quality.likeness import Look, departures, look_of, mean_look
from endotrace.quality.sides import toward_view

_DOUBT_LIMITS = {"uncertainty": 0.095, "disagreement": 0.13}
"""Of the diagnostics that `path` gives, in radii of each frame's own cavity."""

SCORES_BY_FLAG = {
    "implausible-shape": ("size", "elongation", "irregularity", "unseen"),
    "frame-jumps": ("jump",),
    "unlike-training": ("layout", "anatomy", "grain", "edginess", "orientation"),
    "uncertain-boundary": tuple(_DOUBT_LIMITS),
    "other-view": ("view",),
}

_MOST_SUBJECTS = 60
_MARGIN = 1.3
"""Over the 90th percentile of the training subjects' scores."""
_LEAST_LIMITS = {
    "size": 0.45,
    "elongation": 0.45,
    "irregularity": 0.1,
    "unseen": 0.1,
    "grain": 0.12,
    "edginess": 0.7,
    "orientation": 0.08,
}
"""A few training subjects understate how much good clips vary."""
_CORRELATION_KEPT = 0.6
_LEAST_CORRELATION = 0.25
_STEP_LIMIT, _STROKE_LIMIT = 0.25, 0.75
"""In cavity areas: allowed at any step, and shared out among a clip's steps."""


@dataclass(frozen=True, eq=False)
class Traits:
    """Of a clip, or the mean over several."""

    look: Look
    log_radius: float
    log_elongation: float


@dataclass(frozen=True, eq=False)
class Reference:
    """What the training set is like, and by how much a clip may differ from it."""

    typical: Traits
    limits: dict[str, float]


def fit_reference(training: list[WorkingCase]) -> Reference:
    """The limits come from scoring one clip of each subject against the other subjects."""
    cases = list({case.subject: case for case in training}.values())
    cases = cases[:: -(-len(cases) // _MOST_SUBJECTS)]
    shapes = [_traced_shapes(case) for case in cases]
    traits = [_traits(case.sequence, own) for case, own in zip(cases, shapes, strict=True)]
    held_out = [
        _scores(own, shapes[k], _mean(traits[:k] + traits[k + 1 :] or traits))
        for k, own in enumerate(traits)
    ]
    limits = {name: _limit(name, [scores[name] for scores in held_out]) for name in held_out[0]}
    return Reference(_mean(traits), limits)


def assess(
    sequence: WorkingSequence,
    estimate: Estimate,
    reference: Reference,
    other_views: Iterable[Reference] = (),
) -> tuple[dict[str, float], tuple[str, ...]]:
    """The scores, each as a multiple of its limit, and the flags that those above 1 raise."""
    cavities = single_cavities(estimate.scores[0] > 0)
    step_limit = _STEP_LIMIT + _STROKE_LIMIT / max(len(cavities) - 1, 1)
    quality = {"jump": largest_step(cavities) / step_limit}
    if shapes := _shapes(cavities, sequence.sector):
        traits = _traits(sequence, shapes)
        scores = _scores(traits, shapes, reference.typical)
        quality |= {name: score / reference.limits[name] for name, score in scores.items()}
        quality |= _doubts(estimate.diagnostics, shapes, reference.typical)
        if others := [other.typical.look for other in other_views]:
            quality["view"] = max(
                toward_view(traits.look, reference.typical.look, o) for o in others
            )
    else:
        quality["size"] = np.inf
    beyond = {name for name, multiple in quality.items() if not multiple <= 1}
    flags = tuple(flag for flag, names in SCORES_BY_FLAG.items() if beyond.intersection(names))
    return quality, flags if estimate.converged else ("no-convergence", *flags)


def traced_look(case: WorkingCase) -> Look:
    return look_of(case.sequence, _traced_shapes(case))


def _traced_shapes(case: WorkingCase) -> dict[int, CavityShape]:
    return _shapes(single_cavities(case.cavity > case.cavity.max() / 2), case.sequence.sector)


def _shapes(cavities: np.ndarray, sector: np.ndarray) -> dict[int, CavityShape]:
    return {frame: shape_of(mask, sector) for frame, mask in enumerate(cavities) if mask.any()}


def _traits(sequence: WorkingSequence, shapes: dict[int, CavityShape]) -> Traits:
    means = np.mean([(s.log_radius, s.log_elongation) for s in shapes.values()], axis=0)
    return Traits(look_of(sequence, shapes), *means.tolist())


def _mean(traits: list[Traits]) -> Traits:
    means = np.mean([(t.log_radius, t.log_elongation) for t in traits], axis=0)
    return Traits(mean_look([t.look for t in traits]), *means.tolist())


def _scores(own: Traits, shapes: dict[int, CavityShape], typical: Traits) -> dict[str, float]:
    return departures(own.look, typical.look) | {
        "size": abs(own.log_radius - typical.log_radius),
        "elongation": max(abs(s.log_elongation - typical.log_elongation) for s in shapes.values()),
        "irregularity": max(s.irregularity for s in shapes.values()),
        "unseen": max(s.unseen for s in shapes.values()),
    }


def _doubts(
    diagnostics: dict[str, np.ndarray], shapes: dict[int, CavityShape], typical: Traits
) -> dict[str, float]:
    radii = np.exp([shape.log_radius - typical.log_radius for shape in shapes.values()])
    return {
        name: float(np.percentile(diagnostics[name][list(shapes)] / radii, 90)) / limit
        for name, limit in _DOUBT_LIMITS.items()
        if name in diagnostics
    }


def _limit(name: str, held_out: list[float]) -> float:
    if name in _LEAST_LIMITS:
        return max(_MARGIN * float(np.percentile(held_out, 90)), _LEAST_LIMITS[name])
    correlation = 1 - float(np.median(held_out))
    return 1 - max(_CORRELATION_KEPT * correlation, _LEAST_CORRELATION)

"""Segmenting with the penalized logistic model (section 3.2)."""

import numpy as np

from endotrace.data.working import Estimate, WorkingSequence
from endotrace.logistic.ascent import ascend
from endotrace.logistic.extended_image import component_weights
from endotrace.logistic.objective import Objective
from endotrace.logistic.prior import prior_whitening
from endotrace.logistic.window import window_around
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.distance import signed_distance
from endotrace.template.pose import Pose

_SCORE_REACH_PX = 16


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    """The scores are signed distances. The diagnostics are the histories `objective` and `theta`,
    from the start on, and the `origin` of θ's image coordinates."""
    objective, start = objective_for(sequence, settings, parts)
    margin, (least, most) = settings.level_set.scale_margin, parts["estimator"].scale_range
    bounds = (least / margin, most * margin) if margin else (0, np.inf)
    ascent = ascend(objective, (min(bounds[0], start.scale), max(bounds[1], start.scale)))

    scores = np.full(sequence.frames.shape, -_SCORE_REACH_PX, np.float32)
    scores[:, *objective.window.box] = signed_distance(ascent.phi, _SCORE_REACH_PX)
    diagnostics = {
        "objective": ascent.objective,
        "theta": ascent.theta,
        "origin": np.array([start.centre.real, start.centre.imag]),
    }
    return Estimate(scores[None], ascent.converged, diagnostics)


def objective_for(
    sequence: WorkingSequence, settings: Settings, parts: Parts
) -> tuple[Objective, Pose]:
    """J for this sequence, and the starting pose, whose centre is the origin of θ."""
    estimator, shape, level_set = parts["estimator"], parts["mean_shape"], settings.level_set
    pose, pose_errors = estimator.pose(sequence, settings.estimator)
    grey = estimator.normalisation(sequence, pose, shape, parts["intensity"], settings.estimator)
    theta = np.concatenate([grey, pose.vector(pose.centre)])
    frames = len(sequence.frames)
    whitening = prior_whitening(theta, estimator.grey.errors, pose_errors, frames, level_set)
    window = window_around(
        sequence, shape, pose, level_set.reach_px, settings.features.smoothing_px
    )
    weights = component_weights(settings.features)
    return Objective(window, parts["ivm"], weights, shape, theta, whitening, level_set), pose

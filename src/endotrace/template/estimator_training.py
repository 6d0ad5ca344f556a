"""Learning the estimator θ*(x), and how far to trust it (section 4.2, step 3)."""

from dataclasses import replace

import numpy as np

from endotrace.data.working import WorkingCase
from endotrace.settings.paper import EstimatorSettings
from endotrace.template.alignment import Alignment, click_direction
from endotrace.template.descriptors import end_images, histogram, polar_tiles
from endotrace.template.estimator import (
    AUTOMATIC,
    CENTRE_CLICK,
    TWO_CLICKS,
    Estimator,
    GreyRegression,
    PoseRegression,
    absolute_pose,
    relative_pose,
)
from endotrace.template.intensity import Intensity
from endotrace.template.pose import Pose
from endotrace.template.shape import Shape
from endotrace.template.svr import fit_svr, held_out_predictions

# In the order of `relative_pose`: log scale, rotation, drift (2) and centre (2).
_COPY_SPREAD = {
    AUTOMATIC: np.array([0.12, 0.12, 1, 1, 6, 6]),
    CENTRE_CLICK: np.array([0.15, 0.12, 1, 1, 3, 3]),
    TWO_CLICKS: np.array([0.15, 0.09, 1, 1, 3, 3]),
}
_CLICKED = {AUTOMATIC: [], CENTRE_CLICK: [4, 5], TWO_CLICKS: [1, 4, 5]}
_LEAST_ERRORS = np.array([0.03, 0.03, 0.5, 0.5, 1, 1])
_LEAST_GREY_ERROR = 1.0


def fit_estimator(
    cases: list[WorkingCase],
    alignment: Alignment,
    shape: Shape,
    intensity: Intensity,
    settings: EstimatorSettings,
    seed: int,
) -> Estimator:
    random = np.random.default_rng(seed)
    starts = [AUTOMATIC, CENTRE_CLICK] + [TWO_CLICKS] * (alignment.click_angle is not None)
    poses, held_out = {}, {}
    for start in starts:
        poses[start], held_out[start] = _fit_pose(cases, alignment, start, settings, random)
    grey = _fit_grey(cases, held_out[starts[-1]], shape, intensity, settings)
    scales = [pose.scale for pose in alignment.poses]
    return Estimator(poses, grey, alignment.click_angle, (min(scales), max(scales)))


def _fit_pose(
    cases: list[WorkingCase],
    alignment: Alignment,
    start: str,
    settings: EstimatorSettings,
    random: np.random.Generator,
) -> tuple[PoseRegression, list[Pose]]:
    """The regression for one kind of start, and each case's pose as estimated without it."""
    counts = 1 + np.bincount(np.arange(settings.copies) % len(cases), minlength=len(cases))
    tilings, tiles, relatives = [], [], []
    for case, pose, count in zip(cases, alignment.poses, counts, strict=True):
        own, ideal = _tilings(case, pose, start, alignment.click_angle)
        moves = random.normal(size=(count - 1, 6)) * _COPY_SPREAD[start]
        images = end_images(case.sequence)
        for tiling in [own] + [absolute_pose(move, ideal) for move in moves]:
            tiles.append(polar_tiles(images, tiling, settings))
            relatives.append(relative_pose(pose, tiling))
        tilings.append(own)

    inputs, truth = np.array(tiles), np.array(relatives)
    targets = truth.copy()
    if not settings.correct_clicks:
        targets[:, _CLICKED[start]] = 0
    subjects = np.repeat([case.subject for case in cases], counts)
    predicted = held_out_predictions(inputs, targets, subjects, settings)
    errors = np.maximum(_root_mean_square(predicted - truth), _LEAST_ERRORS)
    originals = predicted[np.cumsum(counts) - counts]
    held_out = [absolute_pose(*pair) for pair in zip(originals, tilings, strict=True)]
    return PoseRegression(fit_svr(inputs, targets, settings), errors), held_out


def _tilings(
    case: WorkingCase, pose: Pose, start: str, click_angle: float | None
) -> tuple[Pose, Pose]:
    """Where this start lays the tiles: by the case's own clicks, and by faultless ones."""
    if start == AUTOMATIC:
        return (Pose(1, 0, complex(*case.sequence.centre)),) * 2
    ideal = Pose(pose.factor / pose.scale if start == TWO_CLICKS else 1, 0, pose.centre)
    clicks = case.sequence.clicks
    own = replace(ideal, centre=complex(*clicks.centre)) if clicks else ideal
    if start == TWO_CLICKS and click_angle is not None and (direction := click_direction(clicks)):
        own = replace(own, factor=complex(np.exp(1j * click_angle)) / direction)
    return own, ideal


def _fit_grey(
    cases: list[WorkingCase],
    poses: list[Pose],
    shape: Shape,
    intensity: Intensity,
    settings: EstimatorSettings,
) -> GreyRegression:
    """`poses` are held-out estimates, so the template is as misplaced as it will be in use."""
    pairs = [(case.sequence, pose) for case, pose in zip(cases, poses, strict=True)]
    inputs = np.array([histogram(sequence, pose.centre, settings) for sequence, pose in pairs])
    measured = np.array([intensity.under_template(seq, shape, pose) for seq, pose in pairs])
    subjects, truth = np.array([case.subject for case in cases]), intensity.levels
    gains = np.array([[intensity.normalisation(levels)[0]] for levels in truth])

    bias = (truth - measured).mean(axis=0)
    svr_error = gains * (held_out_predictions(inputs, truth, subjects, settings) - truth)
    change = gains * (measured + bias - truth) - svr_error
    best = -(svr_error * change).sum(axis=0) / (np.square(change).sum(axis=0) + 1e-9)
    share = np.clip(best, 0, 1) * settings.measure_grey
    errors = np.maximum(_root_mean_square(svr_error + share * change), _LEAST_GREY_ERROR)
    return GreyRegression(fit_svr(inputs, truth, settings), share, bias, errors)


def _root_mean_square(errors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(errors).mean(axis=0))

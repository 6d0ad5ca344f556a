"""The quantitative claims of the paper's section 5, beside what a run measured.

docs/claims.md states the criteria.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from endotrace.evaluation.exhibit import Exhibit
from endotrace.evaluation.selection import Outcomes, scored_outcomes
from endotrace.evaluation.thresholds import threshold_text, thresholds

COLUMNS = ("claim", "method", "paper", "measured", "holds", "splits_holding")
PAPER_LIMIT_PX = 7
PAPER_ITERATIONS = 20
PAPER_SETTLING = 3
_PAPER_MEAN_PX = (1.64, 1.18, 1.63, 1.37)
_PAPER_HAUSDORFF_PX = (4.98, 3.80, 6.76, 6.40)
_PAPER_THRESHOLDS = "weak 10, 25; strong 53, 48"
_GENERALLY = 0.75
_SETTLED_SHARE = 0.05
_LEAK_DEPTH_PX = 3.5
_LEAK_RATIO = 2


@dataclass(frozen=True)
class Verdict:
    measured: str
    holds: bool


@dataclass(frozen=True)
class Claim:
    text: str
    paper: str
    judge: Callable[[list[Exhibit]], Verdict]
    """From one method's test sequences in one repeat, the typical one first."""


def claims_table(outcomes: Outcomes, metrics: pd.DataFrame) -> pd.DataFrame:
    """One row per claim and method. `measured` and `holds` are the first repeat's."""
    rows = []
    for method in ("paper", "as-printed"):
        repeats = sorted({outcome.repeat for outcome in outcomes.get(method, [])})
        scored = [scored_outcomes(outcomes, metrics, method, repeat) for repeat in repeats]
        splits = [[Exhibit(outcome, metrics) for outcome in split] for split in scored if split]
        claims = [*CLAIMS, *(_leak_claims(outcomes) if method == "paper" else ())]
        for claim in claims if splits else ():
            verdicts = [claim.judge(exhibits) for exhibits in splits]
            holding = f"{sum(verdict.holds for verdict in verdicts)} of {len(verdicts)}"
            first = verdicts[0]
            rows.append((claim.text, method, claim.paper, first.measured, first.holds, holding))
    return pd.DataFrame(rows, columns=list(COLUMNS))


def settling_iteration(history: np.ndarray) -> int:
    """From when every column stays within 5% of its greatest distance from its last value."""
    distance = np.abs(history - history[-1])
    unsettled = np.argwhere(distance > _SETTLED_SHARE * distance.max(axis=0))[:, 0]
    return int(unsettled.max(initial=-1)) + 1


def _listed(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.2f}" for value in values)


def thresholds_follow_contrast(exhibits: list[Exhibit], crossing: int = 0) -> Verdict:
    levels = np.array([[thresholds(curve)[crossing] for curve in e.curves] for e in exhibits])
    ordered = levels[:, ::2].max(axis=1) < levels[:, 1::2].min(axis=1)
    measured = "weak {0}, {2}; strong {1}, {3}".format(*map(threshold_text, exhibits[0].curves))
    return Verdict(
        f"{measured}; true of {ordered.sum()} of {len(ordered)} sequences", bool(ordered[0])
    )


def _typical_within(typical: Exhibit, measure: str, limit: float) -> Verdict:
    distances = typical.distances_px(measure)[list(typical.frames)]
    measured = f"{_listed(distances)} px in {typical.outcome.id}"
    return Verdict(measured, bool(distances.max() <= limit))


def typical_mean_distance(exhibits: list[Exhibit]) -> Verdict:
    return _typical_within(exhibits[0], "mean_distance", max(_PAPER_MEAN_PX))


def typical_hausdorff(exhibits: list[Exhibit]) -> Verdict:
    return _typical_within(exhibits[0], "hausdorff", max(_PAPER_HAUSDORFF_PX))


def all_within_limit(exhibits: list[Exhibit]) -> Verdict:
    distances = [exhibit.distances_px("hausdorff") for exhibit in exhibits]
    sequences = np.array([frames.max() <= PAPER_LIMIT_PX for frames in distances])
    frames = np.concatenate(distances)
    worst = f"worst {frames.max():.2f} px" if np.isfinite(frames.max()) else "some are empty"
    return Verdict(
        f"{sequences.sum()} of {len(sequences)} sequences, {np.sum(frames <= PAPER_LIMIT_PX)} of "
        f"{len(frames)} frames; {worst}",
        bool(sequences.all()),
    )


def converges_in_time(exhibits: list[Exhibit]) -> Verdict:
    needed = np.array([exhibit.iterations_to_converge for exhibit in exhibits])
    in_time = needed <= PAPER_ITERATIONS
    median = np.median(needed)
    typical = f"median {median:g} iterations" if np.isfinite(median) else "half or more never do"
    measured = f"{in_time.sum()} of {len(needed)} sequences; {typical}"
    return Verdict(measured, bool(in_time.mean() >= _GENERALLY))


def intensity_settles(exhibits: list[Exhibit]) -> Verdict:
    needed = [
        settling_iteration(exhibit.intensity_history(PAPER_ITERATIONS)) for exhibit in exhibits
    ]
    measured = f"median {np.median(needed):g} iterations ({min(needed)} to {max(needed)})"
    return Verdict(measured, bool(np.median(needed) <= PAPER_SETTLING))


def leaks_at_drop_outs(reduced: list[Exhibit], full: list[Exhibit]) -> Verdict:
    def shares(exhibits: list[Exhibit]) -> np.ndarray:
        leaking, points = np.sum([exhibit.leaks(_LEAK_DEPTH_PX) for exhibit in exhibits], axis=0)
        return leaking / np.maximum(points, 1)

    (weak, bright), (full_weak, full_bright) = shares(reduced), shares(full)
    return Verdict(
        f"{weak:.1%} of the drop-out wall and {bright:.1%} of the bright wall; "
        f"the full model {full_weak:.1%} and {full_bright:.1%}",
        bool(weak > _LEAK_RATIO * bright and weak > full_weak),
    )


def _leak_claims(outcomes: Outcomes) -> list[Claim]:
    def claim(method: str, pose: str) -> Claim:
        def judge(full: list[Exhibit]) -> Verdict:
            reduced = [twin for exhibit in full if (twin := exhibit.under(method, outcomes))]
            return leaks_at_drop_outs(reduced, full)

        text = f"The homogeneous model leaks at drop-outs (pose {pose})"
        return Claim(text, "leaks at 2 o'clock in one sequence; the full model does not", judge)

    poses = {"homogeneous": "held", "homogeneous-free": "free"}
    return [claim(method, pose) for method, pose in poses.items() if outcomes.get(method)]


CLAIMS = (
    Claim(
        "Thresholds are lower at weak walls than at strong ones",
        _PAPER_THRESHOLDS,
        thresholds_follow_contrast,
    ),
    Claim(
        "The same by each curve's last crossing (a post hoc criterion)",
        _PAPER_THRESHOLDS,
        partial(thresholds_follow_contrast, crossing=-1),
    ),
    Claim(
        "Mean distance of the typical sequence",
        f"{_listed(_PAPER_MEAN_PX)} px",
        typical_mean_distance,
    ),
    Claim(
        "Hausdorff distance of the typical sequence",
        f"{_listed(_PAPER_HAUSDORFF_PX)} px",
        typical_hausdorff,
    ),
    Claim("All segmentations are within 7 px", "10 of 10 sequences", all_within_limit),
    Claim("Segmentation converges in 20 iterations", "generally", converges_in_time),
    Claim("a and b settle in 3 iterations", "3 iterations, in one sequence", intensity_settles),
)

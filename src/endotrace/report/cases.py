"""The test cases as the page shows them: ranked, with a few frames and every method's contours."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from endotrace.data.sector import find_sector
from endotrace.data.sequence import Sequence
from endotrace.evaluation.summary import cavity_rows
from endotrace.experiment.outcome import Outcome
from endotrace.outputs.contours import closed_outlines
from endotrace.outputs.picture import grey_images
from endotrace.report.pictures import Viewport

TRACING = 0
"""The tracing's layer; the methods' layers follow, in their order."""

_FRAME_BUDGET = 3000
_LEAST_FRAMES, _MOST_FRAMES = 3, 60
_SIDE_PX, _SIDE_IN_A_CROWD_PX, _CROWD = 340, 240, 200


@dataclass(frozen=True)
class Frame:
    number: int
    """From 1."""
    phase: str
    picture: str
    paths: dict[int, str]
    """By layer."""
    scores: dict[int, str]
    """By layer."""


@dataclass(frozen=True)
class Case:
    id: str
    repeat: int
    details: dict[str, str]
    dice: dict[int, float]
    """The cavity's mean over the traced frames, by layer."""
    flags: dict[int, tuple[str, ...]]
    notes: tuple[str, ...]
    size: list[int]
    frame_count: int
    frames: list[Frame]
    opening: int
    """Which of `frames` is shown first: the worst."""


def ranked_cases(
    outcomes: Mapping[str, list[Outcome]], metrics: pd.DataFrame, rank_by: str
) -> Iterator[Case]:
    """Each sequence once, in its worst repeat under `rank_by`: worst first, untraced last."""
    layers = {method: layer for layer, method in enumerate(outcomes, TRACING + 1)}
    runs: dict[tuple[str, int], dict[int, Outcome]] = defaultdict(dict)
    for method, layer in layers.items():
        for outcome in outcomes[method]:
            runs[outcome.id, outcome.repeat][layer] = outcome
    cavity = cavity_rows(metrics)
    cavity = cavity.assign(layer=cavity["method"].map(layers))
    dice = cavity[cavity["method"] == rank_by].groupby(["id", "repeat"])["dice"].mean().to_dict()
    worst: dict[str, int] = {}
    for name, repeat in sorted(runs, key=lambda run: (dice.get(run, np.inf), run)):
        worst.setdefault(name, repeat)

    frame_limit = int(np.clip(_FRAME_BUDGET // max(len(worst), 1), _LEAST_FRAMES, _MOST_FRAMES))
    side_px = _SIDE_IN_A_CROWD_PX if len(worst) > _CROWD else _SIDE_PX
    rows_of = cavity.groupby(["id", "repeat"]).indices
    for run in worst.items():
        rows = cavity.iloc[rows_of.get(run, [])]
        yield _case(runs[run], rows, layers[rank_by], frame_limit, side_px)


def shown_frames(sequence: Sequence, worst_first: list[int], limit: int) -> list[int]:
    """At most `limit` frames: the worst, ES and ED, other traced ones, then an even spread."""
    count = len(sequence.frames)
    if count <= limit:
        return list(range(count))
    wanted = [*worst_first[:1], sequence.es_frame, sequence.ed_frame]
    wanted += worst_first[: limit // 2]
    chosen = list(dict.fromkeys(frame for frame in wanted if frame is not None))[:limit]
    others = np.setdiff1d(np.arange(count), chosen)
    spread = np.linspace(0, len(others) - 1, limit - len(chosen)).astype(int)
    return sorted(chosen + others[spread].tolist())


def _case(
    outcomes: dict[int, Outcome], rows: pd.DataFrame, ranked_layer: int, limit: int, side_px: int
) -> Case:
    first = next(iter(outcomes.values()))
    sequence, tracing = first.sequence(), first.tracing()
    worst_first = (rows[rows["layer"] == ranked_layer].sort_values("dice")["frame"] - 1).tolist()
    shown = shown_frames(sequence, worst_first, limit)

    outlines, flags, notes = {}, {}, sequence.notes
    if tracing:
        outlines[TRACING] = _outlines(tracing.labels[shown], len(tracing.structures))
    for layer, outcome in outcomes.items():
        segmentation = outcome.segmentation()
        outlines[layer] = _outlines(segmentation.labels[shown], len(segmentation.structures))
        flags[layer] = segmentation.flags
        notes += segmentation.notes

    sector = find_sector(sequence.frames)
    everything = [outline for frames in outlines.values() for frame in frames for outline in frame]
    viewport = Viewport.around(everything, sector, sequence.spacing)
    greys = (grey for frame, grey in enumerate(grey_images(sequence)) if frame in shown)
    scores = _scores(rows)
    phases = {sequence.es_frame: "ES", sequence.ed_frame: "ED"}
    frames = [
        Frame(
            number=frame + 1,
            phase=phases.get(frame, ""),
            picture=viewport.picture(np.asarray(grey), side_px),
            paths={layer: viewport.path(found[place]) for layer, found in outlines.items()},
            scores=scores[frame + 1],
        )
        for place, (frame, grey) in enumerate(zip(shown, greys, strict=True))
    ]
    dice = rows.groupby("layer")["dice"].mean()
    subject = {} if first.subject == first.id else {"subject": first.subject}
    return Case(
        id=first.id,
        repeat=first.repeat,
        details={name: value for name, value in (subject | first.columns).items() if value},
        dice=dict(zip(dice.index.tolist(), dice.tolist(), strict=True)),
        flags=flags,
        notes=tuple(dict.fromkeys(notes)),
        size=viewport.size.tolist(),
        frame_count=len(sequence.frames),
        frames=frames,
        opening=shown.index(worst_first[0]) if worst_first else 0,
    )


def _outlines(labels: np.ndarray, count: int) -> list[list[np.ndarray]]:
    return [[points for _, points in closed_outlines(frame, count)] for frame in labels]


def _scores(rows: pd.DataFrame) -> dict[int, dict[int, str]]:
    """By frame number and layer."""
    scores: dict[int, dict[int, str]] = defaultdict(dict)
    for row in rows.to_dict("records"):
        text = f"Dice {row['dice']:.3f}, HD {row['hausdorff']:.1f} {row['unit']}"
        scores[row["frame"]][row["layer"]] = "failed: nothing found" if row["failed"] else text
    return scores

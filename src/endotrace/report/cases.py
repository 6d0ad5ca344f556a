"""The test cases as the page shows them: ranked, with a few frames and every method's contours."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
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
    flags: dict[int, list[str]]
    """The contours' and the beat's, by layer."""
    notes: tuple[str, ...]
    size: list[int]
    frame_count: int
    frames: list[Frame]
    worst: dict[int, int]
    """Which of `frames` has the lowest Dice, by layer."""


def ranked_cases(
    outcomes: Mapping[str, list[Outcome]],
    metrics: pd.DataFrame,
    measurements: pd.DataFrame,
    rank_by: str,
    columns: Collection[str],
) -> Iterator[Case]:
    """Each sequence once, in its worst repeat under `rank_by`: worst first, untraced last.

    Of the sheet's columns a case has only `columns`, since any other may name the patient.
    """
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
    clips = measurements[measurements["level"] == "clip"]
    flagged = clips.set_index(["method", "id", "repeat"])["flags"].to_dict()
    for run in worst.items():
        rows = cavity.iloc[rows_of.get(run, [])]
        flags = {layer: flagged[one.method, *run] for layer, one in runs[run].items()}
        yield _case(runs[run], rows, flags, columns, layers[rank_by], frame_limit, side_px)


def shown_frames(sequence: Sequence, worst: list[int], traced: list[int], limit: int) -> list[int]:
    """Each method's `worst` frame, ES and ED; then up to `limit`, the first of `traced` and an
    even spread."""
    count = len(sequence.frames)
    if count <= limit:
        return list(range(count))
    needed = {f for f in (*worst, sequence.es_frame, sequence.ed_frame) if f is not None}
    limit = max(limit, len(needed))
    chosen = list(dict.fromkeys([*needed, *traced[: limit // 2]]))[:limit]
    others = np.setdiff1d(np.arange(count), chosen)
    spread = np.linspace(0, len(others) - 1, limit - len(chosen)).astype(int)
    return sorted(chosen + others[spread].tolist())


def _case(
    outcomes: dict[int, Outcome],
    rows: pd.DataFrame,
    flags: dict[int, str],
    columns: Collection[str],
    ranked_layer: int,
    limit: int,
    side_px: int,
) -> Case:
    first = next(iter(outcomes.values()))
    sequence, tracing = first.sequence(), first.tracing()
    worst_first: dict[int, list[int]] = defaultdict(list)
    for row in rows.sort_values("dice", kind="stable").to_dict("records"):
        worst_first[row["layer"]].append(row["frame"] - 1)
    worst = {layer: frames[0] for layer, frames in worst_first.items()}
    shown = shown_frames(sequence, list(worst.values()), worst_first[ranked_layer], limit)

    outlines, notes = {}, sequence.notes
    if tracing:
        outlines[TRACING] = _outlines(tracing.labels[shown], len(tracing.structures))
    for layer, outcome in outcomes.items():
        segmentation = outcome.segmentation()
        outlines[layer] = _outlines(segmentation.labels[shown], len(segmentation.structures))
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
    cells = {"subject": first.subject} | first.columns
    return Case(
        id=first.id,
        repeat=first.repeat,
        details={name: cells[name] for name in columns if cells.get(name)},
        dice=dict(zip(dice.index.tolist(), dice.tolist(), strict=True)),
        flags={layer: listed.split(";") for layer, listed in flags.items() if listed},
        notes=tuple(dict.fromkeys(notes)),
        size=viewport.size.tolist(),
        frame_count=len(sequence.frames),
        frames=frames,
        worst={layer: shown.index(frame) for layer, frame in worst.items()},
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

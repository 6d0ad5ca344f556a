"""One case's corrective stages side by side, with the complexity H(D|C) of their targets."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from endotrace.data.labels import dice, labels_from_scores
from endotrace.data.outline import mask_contours
from endotrace.experiment.outcome import Outcome, Outcomes
from endotrace.methods.corrective.stages import STAGE_LABELS
from endotrace.plots.style import notice_figure, styled
from endotrace.reproduction.complexity_table import steps_of, target_name, with_corrective_stages
from endotrace.reproduction.exhibit import Exhibit
from endotrace.reproduction.panels import (
    ALGORITHM,
    HALO,
    TRACING,
    contour_key,
    name_source,
    show_frame,
)
from endotrace.reproduction.selection import scored_outcomes

_PANEL_INCHES = 1.75
_DISPLAY_SMOOTHING_PX = 0.7
"""In working pixels: hides the staircase of a stage's labels."""


@styled
def draw(outcomes: Outcomes, metrics: pd.DataFrame) -> Figure:
    """Every method's stages, on the median case of the first method with the most stages."""
    scored = [scored_outcomes(outcomes, metrics, name) for name in with_corrective_stages(outcomes)]
    scored = sorted(filter(None, scored), key=lambda listed: -_stage_count(listed[0]))
    if not scored:
        return notice_figure("This figure needs corrective stages and a traced test sequence.")
    median = scored[0][0]
    exhibits = [Exhibit(o, metrics) for listed in scored for o in listed if o.id == median.id]
    frame = list(exhibits[0].frames)[-1]

    columns, starts, end = max(_stage_count(median), 2), [], 0
    for count in (_stage_count(exhibit.outcome) for exhibit in exhibits):
        if end % columns + count > columns:
            end += -end % columns
        starts.append(end)
        end += count
    rows = math.ceil(end / columns)
    figure = Figure(figsize=(columns * _PANEL_INCHES, rows * (_PANEL_INCHES + 0.5) + 0.4))
    cells = figure.add_gridspec(rows, columns)
    for start, exhibit in zip(starts, exhibits, strict=True):
        places = range(start, start + _stage_count(exhibit.outcome))
        _draw_stages([figure.add_subplot(cells[place]) for place in places], exhibit, frame)
    contour_key(figure, "MAP segmentation")
    name_source(figure, exhibits[0], frame=frame)
    return figure


def _stage_count(outcome: Outcome) -> int:
    return outcome.model.settings.corrective.stages


def _draw_stages(panels: list[Axes], exhibit: Exhibit, frame: int) -> None:
    steps, traced = steps_of(exhibit.outcome), exhibit.tracing.labels[frame]
    stages = exhibit.segmentation.diagnostics[STAGE_LABELS][:, frame]
    numbers = np.arange(1, len(exhibit.segmentation.structures) + 1)
    inside = ndimage.gaussian_filter(
        np.equal.outer(numbers, stages) - 0.5, _DISPLAY_SMOOTHING_PX, axes=(2, 3)
    )
    results = labels_from_scores(inside, exhibit.axes)
    name = textwrap.fill(exhibit.outcome.method, 22, max_lines=2, placeholder="…")
    for stage, (axes, step, result) in enumerate(zip(panels, steps, results, strict=True), 1):
        show_frame(axes, exhibit, frame)
        for labels, colour in ((traced, TRACING), (result, ALGORITHM)):
            for contour in (c for number in numbers for c in mask_contours(labels == number)):
                axes.plot(*contour.T[::-1], color=colour, linewidth=0.8)
        axes.set_title(
            f"{name}, stage {stage}\nTarget: {target_name(step)}\n"
            f"H(D|C) = {step.complexity:.3f} nats",
            fontsize=7.5,
        )
        axes.text(
            0.03, 0.97, f"Dice {dice(result == 1, traced == 1):.3f}", transform=axes.transAxes,
            va="top", color="white", fontsize=6.5, path_effects=HALO,
        )  # fmt: skip

"""The methods side by side: every subject's score, and the mean with its 95% interval."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from endotrace.evaluation.statistics import subject_means
from endotrace.evaluation.summary import SCORES, cavity_rows
from endotrace.plots.style import BLUE, WIDTH, notice_figure, origin, styled

COMPARED_SCORES = ("dice", "mean_distance", "hausdorff")


def score_label(score: str, unit: str) -> str:
    return SCORES[score] if score == "dice" else f"{SCORES[score]} ({unit})"


def ranked(summary: pd.DataFrame) -> pd.DataFrame:
    """`summary` in the plot's order: by unit, and within each by mean Dice, the best first."""
    ranks = summary["dice"].astype(float).groupby(summary["unit"]).rank("min", ascending=False)
    return summary.assign(rank=ranks.astype(int)).sort_values(["unit", "rank"])


@styled
def comparison_figure(metrics: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """`summary` is `summary_table(metrics)`. Each unit of length gets its own row of panels."""
    if summary.empty:
        return notice_figure("No test sequence is traced, so there is nothing to compare.")
    cavity = cavity_rows(metrics)
    units = dict(list(ranked(summary).groupby("unit")))
    heights = [0.6 + 0.34 * len(lines) for lines in units.values()]
    figure = Figure(figsize=(WIDTH, sum(heights) + 0.2))
    grid = figure.subplots(
        len(units), len(COMPARED_SCORES), sharey="row", squeeze=False, height_ratios=heights
    )
    for panels, (unit, table) in zip(grid, units.items(), strict=True):
        lines = table.to_dict("records")
        for place, line in enumerate(lines):
            keys = ["method", "start", "unit"]
            rows = cavity[(cavity[keys] == [line[key] for key in keys]).all(axis=1)]
            for axes, score in zip(panels, COMPARED_SCORES, strict=True):
                _draw_line(axes, place, subject_means(rows[score], rows["subject"]), line, score)
        panels[0].set_yticks(range(len(lines)), [_name(line) for line in lines])
        panels[0].set_ylim(len(lines) - 0.5, -0.5)
        for axes, score in zip(panels, COMPARED_SCORES, strict=True):
            axes.set_xlabel(score_label(score, str(unit)))
            axes.tick_params(axis="y", length=0)
            axes.grid(axis="x", color="0.92")
            axes.set_axisbelow(True)
    figure.supxlabel(f"Dots: subjects{origin(cavity)}. Black: mean and 95% interval.")
    return figure


def _name(line: dict[Any, Any]) -> str:
    failures = f", {line['failures']} failed" if line["failures"] else ""
    return f"{line['method']}\n({line['start']}{failures})"


def _draw_line(axes: Axes, place: int, means: np.ndarray, line: dict[Any, Any], score: str) -> None:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(means))
    axes.scatter(means, place + jitter, s=7, color=BLUE, alpha=0.5, linewidths=0)
    axes.plot([line[f"{score}_low"], line[f"{score}_high"]], [place, place], color="black")
    axes.plot(line[score], place, "D", color="black", markersize=3.5)

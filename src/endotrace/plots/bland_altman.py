"""Bland-Altman plots of the clinical figures, against the tracings'."""

import math
import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from endotrace.evaluation.agreement import limits_of_agreement
from endotrace.evaluation.measures import BIPLANE, MEASURES, Measure
from endotrace.evaluation.pairs import is_flagged, measured_pairs
from endotrace.evaluation.summary import groups
from endotrace.plots.style import BLUE, GREY, ORANGE, WIDTH, notice_figure, origin, styled

FIGURES = {
    "bland_altman": "function",
    "bland_altman_volumes": "volumes",
    "bland_altman_strain": "strain",
}
"""The kind of measure that each shows, by the name of its file."""

_MOST_ACROSS = 4
_TITLE_WIDTH = 24
_NOTHING = {
    "function": "No test sequence is traced at both end-diastole and end-systole.",
    "volumes": "No tracing gives volumes: they need ED and ES, an apical view and a spacing.",
    "strain": "No tracing gives a strain: it needs ED and ES, and an apical or a short-axis view.",
}


def plotted(agreement: pd.DataFrame, kind: str) -> dict[Measure, pd.DataFrame]:
    """The pairs of each measure of this kind that a tracing gives.

    Where methods are compared, volumes and strain keep to the biplane figures, if there are any.
    """
    found = {}
    for column, measure in MEASURES.items():
        if measure.kind == kind and len(pairs := measured_pairs(agreement, column)):
            biplane = pairs[pairs["view"] == BIPLANE]
            crowded = kind != "function" and biplane["method"].nunique() > 1
            found[measure] = biplane if crowded else pairs
    return found


@styled
def bland_altman_figure(agreement: pd.DataFrame, kind: str = "function") -> Figure:
    """A panel for each measure, method and view; the panels of one measure share their axes."""
    blocks = plotted(agreement, kind)
    if not blocks:
        return notice_figure(_NOTHING[kind])
    heights = [0.5 + 1.7 * _layout(pairs)[0] for pairs in blocks.values()]
    figure = Figure(figsize=(WIDTH, sum(heights)))
    parts = figure.subfigures(len(blocks), 1, squeeze=False, height_ratios=heights)
    for part, (measure, pairs) in zip(parts.flat, blocks.items(), strict=True):
        _draw_measure(part, measure, pairs)
    if note := origin(agreement):
        figure.supxlabel(note, x=0.995, ha="right", color=GREY)
    return figure


def _layout(pairs: pd.DataFrame) -> tuple[int, int]:
    """Rows and columns. Three or four views make a row for each method."""
    count, views = len(pairs[["method", "view"]].drop_duplicates()), pairs["view"].nunique()
    down = math.ceil(count / (views if 2 < views <= _MOST_ACROSS else _MOST_ACROSS))
    return down, math.ceil(count / down)


def _draw_measure(part: SubFigure, measure: Measure, pairs: pd.DataFrame) -> None:
    first = None
    for place, (keys, rows) in enumerate(groups(pairs, ["method", "view"]), 1):
        axes = part.add_subplot(*_layout(pairs), place, sharex=first, sharey=first)
        first = first or axes
        _draw_panel(axes, ", ".join(filter(None, keys.values())), rows)
    part.suptitle(measure.title, fontweight="bold")
    crosses = " Crosses: flagged." if is_flagged(pairs).any() else ""
    unit = "%" if measure.unit == "points" else measure.unit
    part.supxlabel(f"Mean of result and tracing ({unit}). Lines: bias and 95% limits.{crosses}")
    part.supylabel(f"Result − tracing ({measure.unit})")


def _draw_panel(axes: Axes, title: str, pairs: pd.DataFrame) -> None:
    flagged = is_flagged(pairs)
    axes.axhline(0, color="0.85", linewidth=0.8, zorder=0)
    for rows, marker, colour in (pairs[~flagged], "o", BLUE), (pairs[flagged], "X", ORANGE):
        axes.scatter(rows["average"], rows["difference"], 14, colour, marker=marker, linewidths=0)
    bias, lower, upper = limits_of_agreement(pairs)
    for level, dashes in (bias, "-"), (lower, "--"), (upper, "--"):
        if not math.isnan(level):
            axes.axhline(level, color=GREY, linestyle=dashes, linewidth=0.8)
    facts = [] if math.isnan(upper) else [f"{bias:+z.1f} ({lower:+z.1f} to {upper:+z.1f})"]
    if failures := pairs["difference"].isna().sum():
        facts.append(f"{failures} failed")
    axes.set_title("\n".join([*textwrap.wrap(title, _TITLE_WIDTH), *facts]))

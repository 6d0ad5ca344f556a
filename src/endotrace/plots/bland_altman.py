"""Bland-Altman plots of fractional area change and ejection fraction, against the tracings'."""

import math
import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from endotrace.evaluation.agreement import (
    MEASURES,
    is_flagged,
    limits_of_agreement,
    measured_pairs,
)
from endotrace.evaluation.summary import groups
from endotrace.plots.style import BLUE, GREY, ORANGE, WIDTH, notice_figure, styled

_MOST_ACROSS = 4
_TITLE_WIDTH = 24


@styled
def bland_altman_figure(agreement: pd.DataFrame) -> Figure:
    """A panel for each row of `agreement_table`; the panels of one measure share their axes."""
    blocks = {
        name: panels
        for measure, name in MEASURES.items()
        if (panels := _panels(measured_pairs(agreement, measure)))
    }
    if not blocks:
        return notice_figure("No test sequence is traced at both end-diastole and end-systole.")
    heights = [0.5 + 1.7 * _layout(len(panels))[0] for panels in blocks.values()]
    figure = Figure(figsize=(WIDTH, sum(heights)))
    parts = figure.subfigures(len(blocks), 1, squeeze=False, height_ratios=heights)
    for part, (name, panels) in zip(parts.flat, blocks.items(), strict=True):
        _draw_measure(part, name, panels)
    return figure


def _panels(pairs: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    several_views = pairs["view"].nunique(dropna=False) > 1
    return [
        (
            f"{keys['method']}, {keys['view'] or 'no view'}" if several_views else keys["method"],
            rows,
        )
        for keys, rows in groups(pairs, ["method", "view"])
    ]


def _layout(count: int) -> tuple[int, int]:
    down = math.ceil(count / _MOST_ACROSS)
    return down, math.ceil(count / down)


def _draw_measure(part: SubFigure, name: str, panels: list[tuple[str, pd.DataFrame]]) -> None:
    first = None
    for place, (title, pairs) in enumerate(panels, 1):
        axes = part.add_subplot(*_layout(len(panels)), place, sharex=first, sharey=first)
        first = first or axes
        _draw_panel(axes, title, pairs)
    part.suptitle(name, fontweight="bold")
    part.supxlabel("Mean of method and tracing (%). Lines: bias and limits. Crosses: flagged.")
    part.supylabel("Method − tracing (points)")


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

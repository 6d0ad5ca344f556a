"""Scores against the value of one setting; over `training.subjects`, a learning curve."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from endotrace.plots.comparison import score_label
from endotrace.plots.style import WIDTH, notice_figure, styled

_SHOWN = ("dice", "mean_distance")
_LOG_FROM_RATIO = 20


@styled
def sweep_figure(table: pd.DataFrame) -> Figure:
    """`table` is a `sweep_table`. Each unit of length gets its own row of panels."""
    if table.empty:
        return notice_figure("No test sequence is traced, so the sweep has no scores.")
    ticks, logarithmic = _ticks(list(table["value"]))
    table = table.assign(place=[ticks[_label(value)] for value in table["value"]])
    units = dict(list(table.groupby("unit")))
    figure = Figure(figsize=(WIDTH, 0.4 + 2.3 * len(units)))
    grid = figure.subplots(len(units), len(_SHOWN), squeeze=False)
    for panels, (unit, rows) in zip(grid, units.items(), strict=True):
        curves = {
            f"{series} ({start})" if series else str(start): curve.sort_values("place")
            for (series, start), curve in rows.groupby(["series", "start"], sort=False)
        }
        for axes, score in zip(panels, _SHOWN, strict=True):
            for curve in curves.values():
                _draw_curve(axes, curve, score)
            axes.set(xlabel=table["setting"].iloc[0], ylabel=score_label(score, str(unit)))
            axes.set_xscale("log" if logarithmic else "linear")
            axes.set_xticks(list(ticks.values()), list(ticks))
            axes.minorticks_off()
        panels[0].legend(panels[0].lines, list(curves))
    figure.supxlabel("Means over subjects, with 95% intervals.")
    return figure


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _label(value: Any) -> str:
    return f"{value:g}" if _is_number(value) else str(value)


def _ticks(values: list[Any]) -> tuple[dict[str, float], bool]:
    """Where each value lies, and whether on a log axis. Numbers lie to scale where that leaves
    room for their labels; anything else is spaced evenly, in the order given."""
    if all(map(_is_number, values)):
        values = sorted(set(values))
        logarithmic = values[0] > 0 and values[-1] >= _LOG_FROM_RATIO * values[0]
        places = np.log(values) if logarithmic else np.array(values)
        if np.all(np.diff(places) >= np.ptp(places) / 16):
            return {_label(value): value for value in values}, logarithmic
    labels = dict.fromkeys(map(_label, values))
    return {label: place for place, label in enumerate(labels)}, False


def _draw_curve(axes: Axes, curve: pd.DataFrame, score: str) -> None:
    (line,) = axes.plot(curve["place"], curve[score], marker="o", markersize=3.5)
    low, high = curve[f"{score}_low"], curve[f"{score}_high"]
    axes.vlines(curve["place"], low, high, color=line.get_color(), linewidth=0.9, alpha=0.7)

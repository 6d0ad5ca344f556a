"""Figure 6: Hausdorff and mean distance from the tracing, for every test sequence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from endotrace.experiment.outcome import Outcomes
from endotrace.plots.style import BLUE, GREY, ORANGE, WIDTH
from endotrace.reproduction import panels
from endotrace.reproduction.claims import PAPER_LIMIT_PX
from endotrace.reproduction.exhibit import Exhibit

_MOST_NAMED = 50
_MEASURES = (
    ("hausdorff", "HD: Hausdorff distance", ORANGE, -0.19),
    ("mean_distance", "MD: mean distance", BLUE, 0.19),
)


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    by_unit: dict[str, list[Exhibit]] = {}
    for exhibit in sorted(exhibits, key=lambda exhibit: exhibit.outcome.id):
        by_unit.setdefault(exhibit.rows["unit"].iloc[0], []).append(exhibit)
    figure = Figure(figsize=(WIDTH, 0.4 + 2.9 * len(by_unit)))
    plots = figure.subplots(len(by_unit), squeeze=False)[:, 0]
    for axes, (unit, group) in zip(plots, by_unit.items(), strict=True):
        _draw_distances(axes, group)
        axes.set_ylabel(f"Distance from the tracing, {unit}")
    what = f"{len(exhibits)} test sequence{'s' * (len(exhibits) > 1)}"
    panels.footer(figure, exhibits[0], f"Bars: mean over frames. Dots: single frames. {what}")
    return figure


def _draw_distances(axes: Axes, exhibits: list[Exhibit]) -> None:
    places = np.arange(len(exhibits))
    for column, label, colour, shift in _MEASURES:
        values = [exhibit.rows[column] for exhibit in exhibits]
        means = [frames.mean() for frames in values]
        axes.bar(places + shift, means, 0.36, color=colour, alpha=0.5, label=label)
        dots = np.repeat(places + shift, [len(frames) for frames in values])
        axes.plot(dots, np.concatenate(values), ".", color=colour, markersize=3)
    axes.stairs(
        [PAPER_LIMIT_PX * exhibit.working_px for exhibit in exhibits],
        np.arange(len(exhibits) + 1) - 0.5, baseline=None, color=GREY, linestyle="--",
        linewidth=0.8, label=f"The paper's bound: {PAPER_LIMIT_PX} working px",
    )  # fmt: skip
    if failed := [k for k, exhibit in enumerate(exhibits) if exhibit.rows["failed"].any()]:
        axes.plot(
            failed, [0.97] * len(failed), "kx", transform=axes.get_xaxis_transform(),
            label="Empty frames",
        )  # fmt: skip
    named = len(exhibits) <= _MOST_NAMED
    names = [panels.short_id(exhibit, 20) for exhibit in exhibits] if named else []
    upright = sum(map(len, names)) > 90
    axes.set_xticks(places[: len(names)], names, rotation=90 * upright)
    axes.margins(y=0.1)
    axes.set(xlim=(-0.6, len(exhibits) - 0.4), ylim=(0, None), xlabel="Test sequence")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1.2, fontsize=7)

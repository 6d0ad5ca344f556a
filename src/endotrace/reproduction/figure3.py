"""Figure 3: contrast varies along the wall, and the learned probability curves follow it."""

import numpy as np
from matplotlib.figure import Figure

from endotrace.experiment.outcome import Outcomes
from endotrace.plots.style import AMBER, BLUE, GREY, ORANGE, SKY, WIDTH
from endotrace.reproduction import panels
from endotrace.reproduction.exhibit import Exhibit
from endotrace.reproduction.thresholds import GREY_LEVELS, threshold_text, thresholds

_LOOKS = (
    (BLUE, "--", "weak"),
    (ORANGE, "-", "strong"),
    (SKY, "--", "weak"),
    (AMBER, "-", "strong"),
)


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    typical = exhibits[0]
    frame, wall = typical.first_frame, typical.wall(typical.first_frame)
    figure = Figure(figsize=(WIDTH, 3.85))
    image, plot = figure.subplots(1, 2, width_ratios=[1, 1.15])
    panels.show_frame(image, typical, frame)
    image.fill(*wall.points.T[::-1], fill=False, edgecolor="white", linewidth=0.8, linestyle=":")
    image.set_title(f"(a) {panels.frame_title(typical, frame)}", loc="left")

    marked = zip(typical.locations, typical.curves, _LOOKS, strict=True)
    for number, (index, curve, (colour, dashes, kind)) in enumerate(marked, 1):
        point, outward = wall.points[index, ::-1], wall.outward[index, ::-1]
        image.plot(*point, "o", color=colour, markeredgecolor="white", markersize=5.5)
        image.annotate(
            str(number), tuple(point), tuple(12 * outward * [1, -1] / np.linalg.norm(outward)),
            textcoords="offset points", ha="center", va="center", color="white",
            fontsize=10, fontweight="bold", path_effects=panels.HALO,
        )  # fmt: skip
        label = f"{number}: {kind} wall, contrast {wall.contrast[index]:.0f}, "
        label += f"threshold {threshold_text(curve)}"
        plot.plot(GREY_LEVELS, curve, dashes, color=colour, label=label)
        crossings = [level for level in thresholds(curve) if 0 < level < np.inf]
        plot.plot(crossings, [0.5] * len(crossings), "o", color=colour, markersize=4)

    plot.axhline(0.5, color=GREY, linewidth=0.5, zorder=0)
    plot.set(xlim=GREY_LEVELS[[0, -1]], ylim=(-0.02, 1.02), ylabel=panels.POSTERIOR_LABEL)
    plot.set_xlabel("Normalised grey level")
    plot.set_title("(b) Learned probability at the four locations", loc="left")
    figure.legend(loc="outside upper center", ncols=2)
    panels.name_source(figure, typical)
    return figure

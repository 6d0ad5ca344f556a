"""Figure 2: the six components of the extended image (eq. 10), and one pixel's vector."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from endotrace.experiment.outcome import Outcomes
from endotrace.plots.style import WIDTH
from endotrace.reproduction import panels
from endotrace.reproduction.exhibit import Exhibit

_COMPONENTS = (
    ("Grey level $x(u)$", "gray"),
    (r"Local mean $(\mathrm{avg}\,x)(u)$", "gray"),
    (r"Local deviation $(\mathrm{std}\,x)(u)$", "magma"),
    ("Row $a_1(u)$", "viridis"),
    ("Column $a_2(u)$", "viridis"),
    ("Time $a_3(u)$", "viridis"),
)


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    typical = exhibits[0]
    frame = list(typical.frames)[len(typical.frames) // 2]
    extended = typical.view.extended[:, typical.place(frame)]
    wall, features = typical.wall(frame), typical.model.settings.features
    row, column = point = wall.points[np.argmax(np.nan_to_num(wall.contrast))]
    vector = extended[:, *typical.working_pixel(point)]
    ranges = [(0, 255), (0, None), (0, None), (None, None), (None, None), (0, features.time_scale)]

    figure = Figure(figsize=(WIDTH, 4.55), layout="compressed")
    grid = figure.subplots(2, 3)
    for k, (axes, (title, colours)) in enumerate(zip(grid.flat, _COMPONENTS, strict=True)):
        low, high = ranges[k]
        image = panels.show_map(axes, typical, extended[k], cmap=colours, vmin=low, vmax=high)
        figure.colorbar(image, axes.inset_axes((1.03, 0, 0.05, 1)))
        axes.set_title(f"({'abcdef'[k]}) {title}", loc="left", parse_math=True)
        axes.plot(column, row, "o", color="white", markeredgecolor="black", markersize=4)
    height, width = (2 * features.smoothing_px * axis.step for axis in typical.axes)
    for axes in grid[0]:
        axes.add_patch(Ellipse((column, row), width, height, fill=False, color=panels.ALGORITHM))
    grid[0, 0].set_ylabel("Intensity components")
    grid[1, 0].set_ylabel("Coordinate components")
    listed = r",\ ".join(f"{value:.3g}" for value in vector)
    figure.suptitle(rf"At the marked pixel, $\hat{{x}}(u) = [{listed}]^T$", parse_math=True)
    panels.name_source(figure, typical, frame=frame)
    return figure

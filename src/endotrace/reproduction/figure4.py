"""Figure 4: the typical sequence under the full model and under the homogeneous one."""

from matplotlib.figure import Figure

from endotrace.experiment.outcome import Outcomes
from endotrace.reproduction import panels
from endotrace.reproduction.exhibit import Exhibit

_PANEL_INCHES = 1.55


@panels.paper_figure
def draw(exhibits: list[Exhibit], outcomes: Outcomes) -> Figure:
    typical = exhibits[0]
    rows = [
        ("Image", panels.show_frame, typical),
        ("Posterior", panels.show_posterior, typical),
        ("Segmentation", panels.show_contours, typical),
    ]
    if homogeneous := typical.under("homogeneous", outcomes):
        rows += [
            ("Homogeneous: posterior", panels.show_posterior, homogeneous),
            ("Homogeneous: segmentation", panels.show_contours, homogeneous),
        ]
    figure, grid = panels.frame_grid(typical, len(rows), _PANEL_INCHES, extra_width=0.8)
    for row, (label, show, exhibit) in zip(grid, rows, strict=True):
        row[0].set_ylabel(label, fontsize=7.5)
        for axes, frame in zip(row, typical.frames, strict=True):
            show(axes, exhibit, frame)
        if show is panels.show_posterior:
            bar = row[-1].inset_axes((1.04, 0.03, 0.06, 0.94))
            figure.colorbar(row[-1].images[0], bar, ticks=[0, 0.5, 1])
            bar.set_ylabel(panels.POSTERIOR_LABEL, fontsize=7)
    return figure

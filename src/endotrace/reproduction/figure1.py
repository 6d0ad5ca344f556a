"""Figure 1: the penalized logistic model, drawn with this run's image, f and mean shape."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from endotrace.experiment.outcome import Outcomes
from endotrace.plots.style import GREY, WIDTH
from endotrace.reproduction import panels
from endotrace.reproduction.exhibit import Exhibit

_HEIGHT = 4.8
_SIDE = 1.5
_LEFT, _MIDDLE, _RIGHT = 0.08, 2.85, 5.2
_TOP, _BOTTOM = 2.7, 0.58
_CENTRE = (_TOP + _BOTTOM) / 2
"""Lower left corners of the panels, in inches."""
_STACK_STEP = 0.075
_MOST_DOTS = 2500
_OBJECTIVE = (
    r"$\log p(y,\theta\,|\,x)=\Sigma_u\log p(y(u)\,|\,\theta_1,x(u))-\lambda_1\,\mathrm{length}(y)"
    r"-\lambda_2\,\Sigma_u(y(u)-s(T^2_{\theta_2}(u)))^2-\lambda_3\,\Vert\theta-\theta^*(x)\Vert^2$"
)


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    typical = exhibits[0]
    frame = list(typical.frames)[-1]
    figure = Figure(figsize=(WIDTH, _HEIGHT))
    figure.set_layout_engine("none")

    for behind, shown in reversed(list(enumerate(reversed(typical.frames)))):
        shift = behind * _STACK_STEP
        card = _panel(figure, _LEFT + shift, _CENTRE + shift)
        panels.show_frame(card, typical, shown)
        card.spines[:].set(visible=True, color="white")
    figure.axes[0].set_title("Image sequence $x$ on $\\Omega$", parse_math=True)

    _draw_feature_space(_panel(figure, _MIDDLE, _TOP, "Feature template space"), typical, frame)
    _draw_shape_space(_panel(figure, _MIDDLE, _BOTTOM, "Shape template space"), typical)

    posterior = _panel(figure, _RIGHT, _TOP, "Logistic term")
    image = panels.show_posterior(posterior, typical, frame)
    figure.colorbar(image, posterior.inset_axes((1.03, 0, 0.05, 1)), ticks=[0, 1])
    posterior.set_xlabel(panels.POSTERIOR_LABEL, fontsize=7)
    prior = _panel(figure, _RIGHT, _BOTTOM, "Shape penalty")
    panels.show_frame(prior, typical, frame)
    placed = typical.view.placed_shape[typical.place(frame)]
    panels.show_map(prior, typical, placed, cmap=panels.TINT, vmin=0, vmax=1)
    prior.set_xlabel(r"$s(T^2_{\theta_2}(u))$ on the image", fontsize=7, parse_math=True)

    top, centre, bottom = (y + _SIDE / 2 for y in (_TOP, _CENTRE, _BOTTOM))
    _arrow(figure, (1.87, centre + 0.45), (_MIDDLE - 0.5, top - 0.1), r"$T^1_{\theta_1}$")
    _arrow(figure, (1.87, centre - 0.45), (_MIDDLE - 0.5, bottom + 0.1), r"$T^2_{\theta_2}$")
    for y, label in ((top, "$f$"), (bottom, "pull back")):
        _arrow(figure, (_MIDDLE + _SIDE + 0.1, y), (_RIGHT - 0.1, y), label)
    figure.text(0.5, 0.96, _OBJECTIVE, ha="center", va="center", fontsize=9, parse_math=True)
    panels.name_source(figure, typical, frame=frame)
    return figure


def _panel(figure: Figure, left: float, bottom: float, title: str = "") -> Axes:
    return figure.add_axes(
        (left / WIDTH, bottom / _HEIGHT, _SIDE / WIDTH, _SIDE / _HEIGHT), title=title
    )


def _arrow(figure: Figure, tail: tuple[float, float], head: tuple[float, float], text: str) -> None:
    ends = np.array([tail, head]) / (WIDTH, _HEIGHT)
    arrow = FancyArrowPatch(
        *ends, arrowstyle="-|>", mutation_scale=11, color=GREY, transform=figure.transFigure
    )
    figure.add_artist(arrow)
    along = np.subtract(head, tail) / np.linalg.norm(np.subtract(head, tail))
    x, y = ends.mean(axis=0) + 0.16 * along[::-1] * (-1, 1) / (WIDTH, _HEIGHT)
    figure.text(x, y, text, ha="center", va="center", fontsize=9, parse_math=True)


def _draw_feature_space(axes: Axes, exhibit: Exhibit, frame: int) -> None:
    """The frame's pixels by two of their six components, in the colour that f gives them."""
    view, place = exhibit.view, exhibit.place(frame)
    used = view.window[place] & exhibit.working.sector
    level, mean = (view.gain * view.extended[:2, place] + view.offset)[:, used]
    some = np.random.default_rng(0).permutation(len(level))[:_MOST_DOTS]
    axes.scatter(
        level[some], mean[some], 2, view.myocardium_probability[place][used][some],
        cmap=panels.POSTERIOR, vmin=0, vmax=1, linewidths=0,
    )  # fmt: skip
    axes.set_xlabel("Normalised grey level", fontsize=7, labelpad=2)
    axes.set_ylabel("Normalised local mean", fontsize=7, labelpad=2)


def _draw_shape_space(axes: Axes, exhibit: Exhibit) -> None:
    shape = exhibit.model.parts["mean_shape"]
    columns, rows = shape.points.imag, shape.points.real
    for distance, phase in zip(shape.distance[::-1], shape.phases[::-1], strict=True):
        colour = colormaps["Blues"](0.9 - 0.6 * phase)
        axes.contourf(columns, rows, distance, [0, np.inf], colors=[colour])
    reach = 1.25 * np.abs(shape.points[shape.distance.max(axis=0) > 0]).max(initial=1)
    axes.set(xlim=(-reach, reach), ylim=(reach, -reach))
    axes.set_xlabel("Mean shape $s$, ES (dark) to ED", fontsize=7, labelpad=2, parse_math=True)
    axes.set_ylabel("Template px", fontsize=7, labelpad=2)

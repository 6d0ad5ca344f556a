"""Figure 7: the intensity normalisation coefficients a and b, by iteration."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from endotrace.experiment.outcome import Outcomes
from endotrace.plots.style import BLUE, GREY, ORANGE, WIDTH
from endotrace.reproduction import panels
from endotrace.reproduction.claims import (
    PAPER_ITERATIONS,
    PAPER_SETTLING,
    intensity_change,
    settling_iteration,
)
from endotrace.reproduction.exhibit import Exhibit

_COEFFICIENTS = (("(a) Gain", "a", BLUE), ("(b) Offset", "b, grey levels", ORANGE))


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    typical = exhibits[0]
    figure = Figure(figsize=(WIDTH, 2.7))
    history = typical.intensity_history(PAPER_ITERATIONS)
    gain, offset = intensity_change(history)
    changes = f"{gain:.1%}", f"{offset:.1f} levels"
    plots = zip(figure.subplots(1, 2), history.T, _COEFFICIENTS, changes, strict=True)
    for axes, values, (title, label, colour), change in plots:
        axes.plot(values, "o-", color=colour, markersize=3)
        axes.axvline(PAPER_SETTLING, color=GREY, linestyle="--", linewidth=0.8, zorder=0)
        settled = settling_iteration(values)
        state = f"settled at {settled}" if settled < len(values) - 1 else "still moving"
        axes.set_title(f"{title}: moves by {change}, {state}", loc="left")
        axes.set(xlabel="Iteration", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    panels.name_source(figure, typical, f"Dashed: the paper's {PAPER_SETTLING} iterations. ")
    return figure

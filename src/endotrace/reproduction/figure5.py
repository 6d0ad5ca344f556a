"""Figure 5: a second test sequence and its segmentation."""

from matplotlib.figure import Figure

from endotrace.experiment.outcome import Outcomes
from endotrace.reproduction import panels
from endotrace.reproduction.exhibit import Exhibit

_PANEL_INCHES = 1.68


@panels.paper_figure
def draw(exhibits: list[Exhibit], _: Outcomes) -> Figure:
    second = exhibits[:2][-1]
    figure, (images, results) = panels.frame_grid(second, 2, _PANEL_INCHES, extra_width=0.28)
    for image, result, frame in zip(images, results, second.frames, strict=True):
        panels.show_frame(image, second, frame)
        panels.show_contours(result, second, frame)
    images[0].set_ylabel("Image")
    results[0].set_ylabel("Segmentation")
    return figure

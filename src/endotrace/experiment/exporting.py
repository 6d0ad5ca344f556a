"""One method's masks, contours and movies, as `endotrace segment` writes them."""

from pathlib import Path

from endotrace.experiment.outcome import Outcome
from endotrace.outputs.clip import write_clip_outputs


def export(outcomes: list[Outcome], folder: Path, *, movies: bool) -> None:
    """Those of the first repeat."""
    for outcome in outcomes:
        if outcome.repeat == 1:
            write_clip_outputs(folder, outcome.sequence(), outcome.segmentation(), movie=movies)

"""One method's masks, contours and movies, as `endotrace segment` writes them."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.experiment.outcome import Outcome


@dataclass(frozen=True)
class Export:
    outcomes: list[Outcome]
    movies: bool

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(path for outcome in self.outcomes for path in outcome.files))

    def run(self, *outputs: Path) -> None:
        from endotrace.outputs.clip import write_clip_outputs

        for outcome in self.outcomes:
            sequence, segmentation = outcome.sequence(), outcome.segmentation()
            write_clip_outputs(outputs[0], sequence, segmentation, movie=self.movies)

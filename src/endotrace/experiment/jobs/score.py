"""Score one method's segmentations against the tracings, and measure both."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.experiment.outcome import Outcome

RUN_COLUMNS = ("method", "fold", "repeat", "start", "converged", "flags")
"""What the workflow adds to each row of metrics."""


@dataclass(frozen=True)
class Score:
    outcomes: list[Outcome]

    @property
    def inputs(self) -> list[Path]:
        files = (path for o in self.outcomes for path in (*o.files, o.model.basis_file))
        return list(dict.fromkeys(files))

    def run(self, *outputs: Path) -> None:
        from endotrace.experiment.scores import scores_of

        store.save(scores_of(self.outcomes), outputs[0])

"""Score one method's segmentations against the tracings, and measure both."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.experiment.outcome import Outcome


@dataclass(frozen=True)
class Score:
    outcomes: list[Outcome]

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(path for outcome in self.outcomes for path in outcome.files))

    def run(self, *outputs: Path) -> None:
        from endotrace.experiment.scores import scores_of

        store.save(scores_of(self.outcomes), outputs[0])

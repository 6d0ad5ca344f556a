"""Train one stage of a method on one fold."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Stage
from endotrace.settings.method import Settings


@dataclass(frozen=True)
class Train:
    stage: Stage
    settings: Settings
    cases: Path
    needs: dict[Stage, Path]

    @property
    def inputs(self) -> list[Path]:
        return [self.cases, *self.needs.values()]

    def run(self, *outputs: Path) -> None:
        print(self.stage.name, self.settings.values_of(sorted(self.stage.all_reads)))
        parts = {need.name: store.load(need.output_type, path) for need, path in self.needs.items()}
        cases = store.load(list[WorkingCase], self.cases)
        store.save(self.stage.fit(cases, self.settings, parts), outputs[0])

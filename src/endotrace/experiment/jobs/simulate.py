"""Write the built-in cohort and its sample sheet."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.cohort import write_cohort


@dataclass(frozen=True)
class Simulate:
    settings: SimulationSettings

    @property
    def inputs(self) -> list[Path]:
        return []

    def run(self, *outputs: Path) -> None:
        write_cohort(outputs[0].parent, self.settings)

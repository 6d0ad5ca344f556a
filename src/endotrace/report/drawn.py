"""What a figure's rule hands to its caption, as `snakemake.params.drawn`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from endotrace.experiment.outcome import Outcomes
from endotrace.settings.run import Sweep

if TYPE_CHECKING:
    from endotrace.report.figure_facts import FigureFacts


@dataclass(frozen=True, repr=False)
class Drawn:
    """Made at planning, before its files exist and without the libraries that read them."""

    outcomes: Outcomes
    score_files: dict[str, Path]
    compared: list[str]
    sweeps: dict[str, Sweep]

    @cached_property
    def facts(self) -> "FigureFacts":
        from endotrace.report.figure_facts import FigureFacts

        return FigureFacts(self.outcomes, self.score_files, self.compared, self.sweeps)

    def __repr__(self) -> str:
        """Snakemake's report prints each rule's params."""
        return "Drawn()"

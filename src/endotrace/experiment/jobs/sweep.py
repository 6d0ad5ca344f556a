"""A sweep's table and plot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from endotrace.settings.run import Sweep


@dataclass(frozen=True)
class SumUpSweep:
    sweep: Sweep
    values: dict[str, Any]
    """Of each point, as its setting's type."""
    scores: list[Path]
    seed: int

    @property
    def inputs(self) -> list[Path]:
        return self.scores

    def run(self, *outputs: Path) -> None:
        from endotrace.evaluation.summary import readable, sweep_table
        from endotrace.experiment.scores import load_scores, metrics_table
        from endotrace.outputs.table import write_csv, write_markdown
        from endotrace.plots.style import save_figure
        from endotrace.plots.sweep import sweep_figure

        table = sweep_table(
            metrics_table(load_scores(self.scores)),
            self.sweep.setting,
            self.values,
            series={name: method for name, (method, _) in self.sweep.variants().items()},
            seed=self.seed,
        )
        write_csv(table, outputs[0])
        write_markdown(readable(table), outputs[1])
        save_figure(sweep_figure(table), *outputs[2:])

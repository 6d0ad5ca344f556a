"""One figure or table, made by a library function from some methods' outcomes and metrics."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from endotrace.experiment.outcome import Outcome


@dataclass(frozen=True)
class Analyse:
    function: str
    """`module:name` of `function(outcomes, metrics)`, which returns a Figure or a DataFrame."""
    outcomes: dict[str, list[Outcome]]
    scores: list[Path]

    @property
    def inputs(self) -> list[Path]:
        outcomes = [outcome for listed in self.outcomes.values() for outcome in listed]
        files = (path for outcome in outcomes for path in (*outcome.files, *outcome.model.files))
        return [*self.scores, *dict.fromkeys(files)]

    def result(self) -> Any:
        from endotrace.experiment.scores import load_scores, metrics_table

        return resolve_name(self.function)(self.outcomes, metrics_table(load_scores(self.scores)))


class Draw(Analyse):
    def run(self, *outputs: Path) -> None:
        from endotrace.plots.style import save_figure

        save_figure(self.result(), *outputs)


class Table(Analyse):
    def run(self, *outputs: Path) -> None:
        from endotrace.outputs.table import write_csv, write_markdown

        table = self.result()
        write_csv(table, outputs[0])
        write_markdown(table, outputs[1])

"""The figures that set all methods side by side: their scores, and Bland-Altman plots."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Compare:
    scores: list[Path]
    seed: int

    @property
    def inputs(self) -> list[Path]:
        return self.scores

    def run(self, *outputs: Path) -> None:
        from endotrace.evaluation.summary import summary_table
        from endotrace.experiment.scores import clinical_pairs, load_scores, metrics_table
        from endotrace.plots.bland_altman import bland_altman_figure
        from endotrace.plots.comparison import comparison_figure
        from endotrace.plots.style import save_figure

        scores = load_scores(self.scores)
        metrics = metrics_table(scores)
        save_figure(
            comparison_figure(metrics, summary_table(metrics, seed=self.seed)), *outputs[:2]
        )
        save_figure(bland_altman_figure(clinical_pairs(scores)), *outputs[2:])

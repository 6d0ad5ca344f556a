"""The tables that compare methods, as CSV and Markdown."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

LISTINGS = ("metrics", "measurements")
"""Row by row, so CSV only."""
SUMMARIES = {
    "summary": "Summary",
    "paired": "Paired differences from the reference method",
    "by_phase": "End-diastole and end-systole apart",
    "by_structure": "By structure",
    "by_group": "By the sheet's columns",
    "agreement": "Agreement of clinical measurements with the tracings",
}


@dataclass(frozen=True)
class Tabulate:
    scores: list[Path]
    reference: str
    group_by: list[str]
    seed: int

    @property
    def inputs(self) -> list[Path]:
        return self.scores

    def run(self, *outputs: Path) -> None:
        from endotrace.evaluation.summary import readable
        from endotrace.outputs.table import write_csv, write_markdown

        tables = self.tables()
        for path in outputs:
            if path.suffix == ".md":
                write_markdown(readable(tables[path.stem]), path)
            else:
                write_csv(tables[path.stem], path)

    def tables(self) -> dict[str, "pd.DataFrame"]:
        import pandas as pd

        from endotrace.evaluation.agreement import agreement_table
        from endotrace.evaluation.summary import grouped_table, paired_table, summary_table
        from endotrace.experiment import scores

        loaded, seed = scores.load_scores(self.scores), self.seed
        metrics = scores.metrics_table(loaded)
        groups = [
            grouped_table(metrics, [name], seed=seed)
            .rename(columns={name: "value"})
            .assign(column=name)
            for name in self.group_by
        ]
        by_group = pd.concat(
            [pd.DataFrame(columns=["column", "value"]), *groups], ignore_index=True
        )
        return {
            "metrics": metrics,
            "measurements": scores.measurements_table(loaded),
            "summary": summary_table(metrics, seed=seed),
            "paired": paired_table(metrics, self.reference, seed=seed),
            "by_phase": grouped_table(metrics, ["phase"], seed=seed),
            "by_structure": grouped_table(metrics, ["structure"], seed=seed),
            "by_group": by_group,
            "agreement": agreement_table(scores.clinical_pairs(loaded), seed=seed),
        }

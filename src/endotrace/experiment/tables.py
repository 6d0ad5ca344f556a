"""The tables that compare methods."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from endotrace.evaluation.agreement import TABLES
from endotrace.evaluation.summary import grouped_table, paired_table, readable, summary_table
from endotrace.experiment.scores import (
    Scores,
    clinical_pairs,
    measurements_table,
    metrics_table,
    subjects_table,
)
from endotrace.outputs.table import write_csv, write_markdown


def comparison_tables(
    scores: list[Scores], reference: str, group_by: list[str], seed: int
) -> dict[str, pd.DataFrame]:
    """By the names of their files."""
    metrics, pairs = metrics_table(scores), clinical_pairs(scores)
    groups = [
        grouped_table(metrics, [name], seed=seed)
        .rename(columns={name: "value"})
        .assign(column=name)
        for name in group_by
    ]
    by_group = pd.concat([pd.DataFrame(columns=["column", "value"]), *groups], ignore_index=True)
    return {
        "metrics": metrics,
        "measurements": measurements_table(scores),
        "subjects": subjects_table(scores),
        "summary": summary_table(metrics, seed=seed),
        "paired": paired_table(metrics, reference, seed=seed),
        "by_phase": grouped_table(metrics, ["phase"], seed=seed),
        "by_structure": grouped_table(metrics, ["structure"], seed=seed),
        "by_group": by_group,
        **{name: make(pairs, seed=seed) for name, make in TABLES.items()},
    }


def write_table(table: pd.DataFrame, *paths: Path | str) -> None:
    """As CSV for programs or as Markdown for people, by each path's ending."""
    for path in map(Path, paths):
        if path.suffix == ".md":
            write_markdown(readable(table), path)
        else:
            write_csv(table, path)


def write_tables(tables: dict[str, pd.DataFrame], paths: Iterable[Path | str]) -> None:
    for path in map(Path, paths):
        write_table(tables[path.stem], path)

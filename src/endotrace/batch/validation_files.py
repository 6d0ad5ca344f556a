"""The tables and plots of agreement that `evaluate` writes beside its scores."""

from pathlib import Path

import pandas as pd

from endotrace.batch.failures import naming
from endotrace.evaluation.agreement import TABLES
from endotrace.outputs.own_files import own_path, remove_own
from endotrace.outputs.table import write_csv
from endotrace.plots.bland_altman import FIGURES, bland_altman_figure, plotted
from endotrace.plots.style import save_figure

_PICTURES = (".png", ".pdf")


def validation_paths(out: Path) -> list[Path]:
    tables = [f"{name}.csv" for name in TABLES]
    return [_beside(out, name) for name in tables + [n + e for n in FIGURES for e in _PICTURES]]


def write_validation(out: Path, tables: dict[str, pd.DataFrame], pairs: pd.DataFrame) -> list[Path]:
    """Return what was written. A plot with nothing to show is not, and an earlier one goes."""
    written = []
    for name, table in tables.items():
        written.append(path := _beside(out, f"{name}.csv"))
        with naming(path), own_path(path) as partial:
            write_csv(table, partial)
    for name, kind in FIGURES.items():
        if plotted(pairs, kind):
            figure = bland_altman_figure(pairs.assign(method=""), kind)
            for ending in _PICTURES:
                written.append(path := _beside(out, name + ending))
                with naming(path), own_path(path) as partial:
                    save_figure(figure, partial)
    for path in set(validation_paths(out)) - set(written):
        remove_own(path)
    return written


def _beside(out: Path, name: str) -> Path:
    return out.with_name(f"{out.stem}_{name}")

"""A model's validation as a table, with a row for each training clip."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from endotrace.errors import InputError
from endotrace.methods.model import Model
from endotrace.outputs.table import write_csv

_COLUMNS = [
    *("id", "subject", "view", "fold", "dice", "ef_percent", "traced_ef_percent", "ef_error"),
    *("fac_percent", "traced_fac_percent", "fac_error"),
]


def check_validation_path(path: Path, model_file: Path) -> None:
    if path.suffix.lower() != ".csv" or path.resolve() == model_file.resolve():
        raise InputError(f"{path}: the validation is a CSV file, so give it its own name in .csv")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if file.readline(1000).strip() != ",".join(_COLUMNS).encode():
                raise InputError(f"{path}: exists and is not a validation, so is not replaced")


def write_validation(model: Model, path: Path) -> None:
    views = model.views.items()
    rows = [asdict(clip) | {"view": name} for name, view in views for clip in view.validation.clips]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    for figure in ("ef", "fac"):
        table[f"{figure}_error"] = table[f"{figure}_percent"] - table[f"traced_{figure}_percent"]
    write_csv(table, path)

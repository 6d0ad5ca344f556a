"""Rewriting a table in the output folder, which the user may have worked in since."""

import json
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from endotrace.atomic import atomic_path
from endotrace.errors import InputError
from endotrace.io.fingerprint import checksum
from endotrace.io.own_outputs import RECORDS
from endotrace.io.text_table import read_table
from endotrace.outputs.folder import ASIDE
from endotrace.outputs.table import write_csv


def record_of(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.json"


def rewrite_table(table: pd.DataFrame, path: Path, keys: list[str]) -> Path | None:
    """Write `table`, with the columns that the user added to the file, matched by `keys`.

    If the file holds anything else of theirs, a copy of it is kept, and its path returned.
    """
    copy, added = None, pd.DataFrame(index=table.index)
    if not path.exists():
        _write_record(path, "", table, added)  # so that a killed run's table is known as ours
    elif not is_untouched(path):
        record = _record(path)
        added, whole = _added_columns(path, table, keys, {*record["columns"], *table.columns})
        if not whole or checksum(path) != record["checksum"]:
            copy = _kept_copy(path)
    write_csv(pd.concat([table, added], axis=1), path)
    _write_record(path, checksum(path), table, added)
    return copy


def _write_record(path: Path, written: str, table: pd.DataFrame, added: pd.DataFrame) -> None:
    with atomic_path(record_of(path)) as partial:
        record = {"checksum": written, "columns": list(table), "added": list(added)}
        partial.write_text(json.dumps(record), encoding="utf-8")


def is_untouched(path: Path) -> bool:
    record = _record(path)
    return path.exists() and checksum(path) == record["checksum"] and not record["added"]


def _record(path: Path) -> dict[str, Any]:
    if not record_of(path).exists():
        return {"checksum": "", "columns": [], "added": []}
    return dict(json.loads(record_of(path).read_text(encoding="utf-8")))


def _added_columns(
    path: Path, table: pd.DataFrame, keys: list[str], ours: set[str]
) -> tuple[pd.DataFrame, bool]:
    """On `table`'s rows; and whether each of their values found its row."""
    try:
        theirs = read_table(path, lambda cells: set(keys) <= set(cells), "its columns")
    except InputError:
        return pd.DataFrame(index=table.index), False
    header = theirs.header
    places = {name: place for place, name in enumerate(header) if name and name not in ours}
    if not places:
        return pd.DataFrame(index=table.index), True
    values = {
        tuple(cells[header.index(key)] for key in keys): [cells[k] for k in places.values()]
        for _, cells in theirs.records()
    }
    rows = list(table[keys].astype("string").fillna("").itertuples(index=False, name=None))
    added = [values.get(row, [""] * len(places)) for row in rows]
    lost = (values[row] for row in values.keys() - set(rows))
    return pd.DataFrame(added, table.index, list(places)), not any(map(any, lost))


def _kept_copy(path: Path) -> Path:
    copies = (path.parent / ASIDE / f"{path.stem}-{number}{path.suffix}" for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    with atomic_path(copy) as partial:
        shutil.copyfile(path, partial)
    return copy

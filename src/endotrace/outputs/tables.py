"""The tables of an output folder."""

from pathlib import Path

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import measurement_table
from endotrace.io.own_outputs import RECORDS
from endotrace.outputs.clip import TABLE
from endotrace.outputs.folder import not_ours
from endotrace.outputs.shared_table import is_untouched, record_of, rewrite_table


def check_tables(folder: Path) -> None:
    """Raise InputError for a file with a table's name, in a folder that no run has written to."""
    used = any((folder / RECORDS).glob("*.h5"))
    if (folder / TABLE).exists() and not (used or record_of(folder / TABLE).exists()):
        raise not_ours(folder / TABLE)


def write_tables(folder: Path, clips: list[ClipMeasurement]) -> list[Path]:
    """Return the copies that were kept of tables that the user had edited."""
    table = measurement_table(clips)
    copy = rewrite_table(table, folder / TABLE, ["id", "level", "beat", "frame"])
    return [copy] if copy else []


def remove_tables(folder: Path) -> None:
    """Those that hold nothing of the user's."""
    if is_untouched(folder / TABLE):
        (folder / TABLE).unlink()

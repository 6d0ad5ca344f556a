"""The tables of an output folder."""

from pathlib import Path

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import measurement_table
from endotrace.clinical.subjects import subject_table
from endotrace.io.own_outputs import RECORDS
from endotrace.outputs.clip import SUBJECTS, TABLE
from endotrace.outputs.folder import not_ours
from endotrace.outputs.shared_table import is_untouched, record_of, rewrite_table


def check_tables(folder: Path) -> None:
    """Raise InputError for a file with a table's name that no run has written."""
    # Format 1 kept no record of its one table.
    unrecorded = [TABLE] if any((folder / RECORDS).glob("*.h5")) else []
    for name in (TABLE, SUBJECTS):
        path = folder / name
        if path.exists() and not (name in unrecorded or record_of(path).exists()):
            raise not_ours(path)


def write_tables(folder: Path, clips: list[ClipMeasurement]) -> list[Path]:
    """Return the copies that were kept of tables that the user had edited."""
    copies = (
        rewrite_table(measurement_table(clips), folder / TABLE, ["id", "level", "beat", "frame"]),
        rewrite_table(subject_table(clips), folder / SUBJECTS, ["subject"]),
    )
    return [copy for copy in copies if copy]


def remove_tables(folder: Path) -> None:
    """Those that hold nothing of the user's."""
    for path in filter(is_untouched, (folder / TABLE, folder / SUBJECTS)):
        path.unlink()

"""The sample sheet: one row per clip. Reading it opens no image."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from endotrace.errors import InputError
from endotrace.io.columns import BODY_COLUMNS, header_faults, header_score, known_column
from endotrace.io.names import PathFinder, exists, folded, id_of_file
from endotrace.io.readers.formats import family_of
from endotrace.io.row import Row
from endotrace.io.row_parser import RowParser
from endotrace.io.text_table import OTHER_WORKBOOK_SUFFIXES, TABLE_SUFFIXES, Table, read_table

_PROBLEMS_LISTED = 20
_CARRIED = (None, *BODY_COLUMNS)


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: tuple[Row, ...]

    @property
    def has_split(self) -> bool:
        return any(row.split for row in self.rows)

    @property
    def training_rows(self) -> tuple[Row, ...]:
        """Those whose split is `train`; every traced row if there is no split."""
        if self.has_split:
            return tuple(row for row in self.rows if row.split == "train")
        return tuple(row for row in self.rows if row.traced)

    @property
    def test_rows(self) -> tuple[Row, ...]:
        """Those whose split is not `train`; so every row if there is no split."""
        return tuple(row for row in self.rows if row.split != "train")


@dataclass(frozen=True)
class Problem:
    path: Path
    message: str
    line: int | None = None
    """The row's number as a spreadsheet shows it; None for a fault of the whole sheet."""
    id: str = ""

    def __str__(self) -> str:
        name = f" ({self.id})" if self.id and self.id.isprintable() else ""
        return f"{self.path}{f', row {self.line}{name}' if self.line else ''}: {self.message}"


def is_sheet(path: Path | str) -> bool:
    """Whether the name is a sheet's rather than a clip's."""
    return Path(path).suffix.lower() in TABLE_SUFFIXES + OTHER_WORKBOOK_SUFFIXES


def row_for_clip(path: Path | str) -> Row:
    """The row of a clip that comes without a sheet."""
    name = id_of_file(Path(os.path.normpath(Path(path).absolute())))
    return Row(name, Path(path).absolute(), subject=name)


def rows_without_sheet(path: Path) -> list[Row]:
    """The row of a lone clip, or one for each clip in a folder of whole clips."""
    from endotrace.io.readers.folder import whole_clips

    rows: dict[str, Row] = {}
    for row in map(row_for_clip, (whole_clips(path) if path.is_dir() else []) or [path]):
        if (first := rows.setdefault(folded(row.id), row)) is not row:
            raise InputError(
                f"{path}: {first.image.name} and {row.image.name} would share an id; "
                "list the clips in a sheet, with an id for each"
            )
    return list(rows.values())


def read_sheet(path: Path | str, *, require_files: bool = True) -> Sheet:
    """Read and check a sample sheet. No image is opened.

    Args:
        path: A CSV, TSV or xlsx table with an `image` column.
        require_files: If false, a file that is missing fails only when it is loaded.

    Returns:
        The sheet, with its `rows`, `training_rows` and `test_rows`.

    Raises:
        InputError: With a line for each problem.

    Example:
        >>> ids = [row.id for row in endotrace.read_sheet("samples.csv").test_rows]
    """
    sheet, problems = inspect_sheet(path, require_files=require_files)
    if problems:
        lines = [str(problem) for problem in problems[:_PROBLEMS_LISTED]]
        if unlisted := len(problems) - len(lines):
            lines.append(f"and {unlisted} more, which `endotrace check` lists")
        raise InputError("\n".join(lines))
    return sheet


def inspect_sheet(path: Path | str, *, require_files: bool = True) -> tuple[Sheet, list[Problem]]:
    """The sheet of the rows that are sound, and every problem, in the order of the rows."""
    path = Path(path).absolute()
    try:
        table = sheet_table(path)
    except InputError as error:
        return Sheet(path, ()), [Problem(path, str(error).removeprefix(f"{path}: "))]
    problems = [Problem(path, fault) for fault in header_faults(table.header)]
    if "image" not in map(known_column, table.header):
        return Sheet(path, ()), problems
    parsed = list(_parsed_rows(table, PathFinder(path.parent)))
    rows = _with_implied_training(_one_spelling_per_subject([row for row, _ in parsed]))
    faults = [(row, fault) for row, row_faults in parsed for fault in row_faults]
    faults += [*_repeated_ids(rows), *_subjects_on_both_sides(rows)]
    if require_files:
        faults += _missing_files(rows)
    faults.sort(key=lambda pair: pair[0].line)
    problems += [Problem(path, fault, row.line, row.id) for row, fault in faults]
    if not rows:
        problems.append(Problem(path, "has no rows under its header"))
    unsound = {problem.line for problem in problems}
    return Sheet(path, tuple(row for row in rows if row.line not in unsound)), problems


def sheet_table(path: Path) -> Table:
    with suppress(OSError):
        if path.is_dir() or (not is_sheet(path) and family_of(path)):
            raise InputError(f"{path}: is not a sample sheet: a CSV or xlsx table that lists clips")
    return read_table(path, header_score, "an 'image' column")


def _parsed_rows(table: Table, paths: PathFinder) -> Iterator[tuple[Row, list[str]]]:
    header = table.header
    columns = [known_column(name) for name in header]
    for line, cells in table.records():
        named = list(zip(header, columns, cells, strict=False))
        known = {column: cell for _, column, cell in named if column}
        extra = {name: cell for name, column, cell in named if name and column in _CARRIED}
        parser = RowParser(known, paths, comma_may_group=table.comma_separated)
        row = parser.parse(line, extra)
        try:
            table.check_width(cells)
        except InputError as error:
            yield row, [str(error)]
        else:
            yield row, parser.faults


def _one_spelling_per_subject(rows: list[Row]) -> list[Row]:
    """`P01` and `p01` are one person, and must stay together in every fold."""
    first: dict[str, str] = {}
    return [replace(r, subject=first.setdefault(folded(r.subject), r.subject)) for r in rows]


def _with_implied_training(rows: list[Row]) -> list[Row]:
    """Where the split marks only untraced rows, as `test`, the traced ones are to train on."""
    marked = [row for row in rows if row.split]
    if not marked or any(row.traced or row.split == "train" for row in marked):
        return rows
    return [replace(row, split="train") if row.traced else row for row in rows]


def _repeated_ids(rows: list[Row]) -> Iterator[tuple[Row, str]]:
    seen: dict[str, Row] = {}
    for row in rows:
        first = seen.setdefault(folded(row.id), row)
        if row.id and first is not row:
            case = "" if first.id == row.id else " but for letter case"
            yield row, f"duplicate id: row {first.line} has the same{case}; give each row its own"


def _subjects_on_both_sides(rows: list[Row]) -> Iterator[tuple[Row, str]]:
    trained = {row.subject: row.line for row in rows if row.split == "train" and row.subject}
    for row in rows:
        # A traced row with no split is evaluated with the test rows.
        if row.subject in trained and (row.split == "test" or (row.traced and not row.split)):
            other = f"row {trained[row.subject]} is in train"
            yield row, f"subject {row.subject} is on both sides of the split: {other}"


def _missing_files(rows: list[Row]) -> Iterator[tuple[Row, str]]:
    for row in rows:
        yield from ((row, f"{path} does not exist") for path in row.files if not exists(path))
        if row.split == "train" and not row.traced:
            yield row, "is in train but names no mask"

"""Tracings given as contour points in a table: `frame, structure, x, y`."""

from pathlib import Path

import numpy as np

from endotrace.data.sequence import CAVITY
from endotrace.errors import InputError
from endotrace.io.cells import column_key, frame_index, is_missing, number
from endotrace.io.contour_fill import Points, filled
from endotrace.io.contour_labels import Point, labelled
from endotrace.io.names import folded, id_of_file, naming
from endotrace.io.row import Row
from endotrace.io.text_table import Table, read_table

_COLUMNS = {
    **{key: key for key in ("id", "frame", "structure", "contour", "x", "y")},
    **{"xpx": "x", "ypx": "y", "label": "structure", "part": "contour"},
}
_MARGIN_PX = 2
_LEAST_PIXELS = 4


def read_contours(path: Path, row: Row, shape: tuple[int, int]) -> dict[int | None, np.ndarray]:
    """Labels, numbered as in `Tracing`, by frame; under None if the table has no frames."""
    points = read_points(path, row, shape)
    with naming(path):
        if not points:
            raise InputError("holds no points")
        return _painted(labelled(points, row), row, shape)


def read_points(path: Path, row: Row, shape: tuple[int, int]) -> list[Point]:
    """Those of the row's clip, whatever their structure."""
    table = read_table(path, _header_score, "the columns 'x' and 'y', in pixels")
    with naming(path):
        return _points(table, row, shape)


def _header_score(cells: list[str]) -> int:
    known = {_COLUMNS.get(column_key(cell)) for cell in cells} - {None}
    return len(known) if {"x", "y"} <= known else 0


def _column_places(header: list[str]) -> dict[str, int]:
    keys = [column_key(name) for name in header]
    if repeated := next((key for key in _COLUMNS if keys.count(key) > 1), None):
        raise InputError(f"the column {repeated!r} appears more than once")
    # Reversed, so that a column's proper name wins over its synonym.
    return {_COLUMNS[key]: keys.index(key) for key in reversed(_COLUMNS) if key in keys}


def _points(table: Table, row: Row, shape: tuple[int, int]) -> list[Point]:
    places, grouping = _column_places(table.header), table.comma_separated
    records = list(table.records())
    if "id" in places:
        records = _records_of_clip(records, places["id"], row)
    points = []
    for line, cells in records:
        cell = {name: cells[place] for name, place in places.items()}
        if is_missing(cell["x"]) and is_missing(cell["y"]):
            continue
        try:
            table.check_width(cells)
            y, x = (number(cell[axis], axis, comma_may_group=grouping) for axis in "yx")
            if min(x, y) < -_MARGIN_PX or max(y - shape[0], x - shape[1]) > _MARGIN_PX:
                raise InputError(f"({x:g}, {y:g}) is outside the {shape[1]} by {shape[0]} image")
            frame = _frame(cell["frame"], row, grouping) if "frame" in cell else None
        except InputError as error:
            raise InputError(f"row {line}: {error}") from None
        name = "" if is_missing(name := cell.get("structure", "")) else name
        points.append(Point(line, frame, name, cell.get("contour", ""), (y, x)))
    return points


def _records_of_clip(
    records: list[tuple[int, list[str]]], place: int, row: Row
) -> list[tuple[int, list[str]]]:
    """One table may hold many clips. An id that differs on every row numbers the points."""
    ids = {folded(cells[place]) for _, cells in records}
    own_names = {"", *map(folded, (row.id, row.subject, row.image.name, id_of_file(row.image)))}
    if len(ids) == len(records) or (len(ids) == 1 and ids <= own_names):
        return records
    if len(ids) == 1:
        raise InputError(
            f"its id column says {records[0][1][place]!r}, not {row.id}; "
            "if it is this clip's tracing, correct or remove that column"
        )
    if folded(row.id) not in ids:
        raise InputError(f"its id column has several ids, and {row.id} is not among them")
    return [record for record in records if folded(record[1][place]) == folded(row.id)]


def _frame(text: str, row: Row, grouping: bool) -> int:
    phase = text.lower()
    if phase not in ("es", "ed"):
        return frame_index(text, "frame", comma_may_group=grouping)
    frame = row.es_frame if phase == "es" else row.ed_frame
    if frame is None:
        raise InputError(f"frame is {text}, but the sheet gives no {phase}_frame")
    return frame


def _painted(
    points: list[tuple[int, Point]], row: Row, shape: tuple[int, int]
) -> dict[int | None, np.ndarray]:
    outlines: dict[tuple[int, int | None], dict[str, Points]] = {}
    for label, point in points:
        contours = outlines.setdefault((label, point.frame), {})
        contours.setdefault(point.contour, []).append(point.place)
    labels: dict[int | None, np.ndarray] = {}
    # The cavity goes on last, since an epicardial contour encloses it.
    for label, frame in sorted(outlines, key=lambda key: -key[0]):
        try:
            inside = filled(list(outlines[label, frame].values()), shape, cavity=label == 1)
        except InputError as error:
            name = (CAVITY, *dict(row.structures))[label - 1]
            where = "" if frame is None else f" of frame {frame + 1}"
            raise InputError(f"the {name} contour{where} {error}") from None
        labels.setdefault(frame, np.zeros(shape, np.uint8))[inside] = label
    if all(np.count_nonzero(frame == 1) < _LEAST_PIXELS for frame in labels.values()):
        raise InputError(f"the {CAVITY} contour encloses nothing; give its points in pixels")
    return labels

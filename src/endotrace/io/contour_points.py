"""Tracings given as contour points in a table: `frame, structure, x, y`."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from endotrace.data.sequence import CAVITY
from endotrace.errors import InputError
from endotrace.io.cells import column_key, frame_index, is_missing, number
from endotrace.io.names import folded, id_of_file
from endotrace.io.row import Row
from endotrace.io.text_table import Table, read_table

Outlines = dict[tuple[int | None, str], dict[str, list[tuple[float, float]]]]
"""(row, column) points by frame and structure, then by the name of their contour."""

_COLUMNS = {
    **{key: key for key in ("id", "frame", "structure", "contour", "x", "y")},
    **{"xpx": "x", "ypx": "y", "label": "structure", "part": "contour"},
}
_CAVITY_NAMES = {CAVITY, "", "lv", "endo", "endocardium", "lvendo", "leftventricle"}
_MARGIN_PX = 2


def read_contours(path: Path, row: Row, shape: tuple[int, int]) -> dict[int | None, np.ndarray]:
    """Labels, numbered as in `Tracing`, by frame; under None if the table has no frames."""
    table = read_table(path, _header_score, "the columns 'x' and 'y', in pixels")
    try:
        outlines = _outlines(table, row, shape)
        return _painted(outlines, _structure_numbers(row, {name for _, name in outlines}), shape)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _header_score(cells: list[str]) -> int:
    known = {_COLUMNS.get(column_key(cell)) for cell in cells} - {None}
    return len(known) if {"x", "y"} <= known else 0


def _column_places(header: list[str]) -> dict[str, int]:
    keys = [column_key(name) for name in header]
    if repeated := next((key for key in _COLUMNS if keys.count(key) > 1), None):
        raise InputError(f"the column {repeated!r} appears more than once")
    # Reversed, so that a column's proper name wins over its synonym.
    return {_COLUMNS[key]: keys.index(key) for key in reversed(_COLUMNS) if key in keys}


def _outlines(table: Table, row: Row, shape: tuple[int, int]) -> Outlines:
    places, grouping = _column_places(table.header), table.comma_separated
    records = list(table.records())
    if "id" in places:
        records = _records_of_clip(records, places["id"], row)
    outlines: Outlines = {}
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
        contours = outlines.setdefault((frame, column_key(cell.get("structure", ""))), {})
        contours.setdefault(cell.get("contour", ""), []).append((y, x))
    if not outlines:
        raise InputError("holds no points")
    return outlines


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


def _structure_numbers(row: Row, present: set[str]) -> dict[str, int]:
    """The label of each name in the table that the sheet asks for, by name or by value."""
    wanted = [(CAVITY, _CAVITY_NAMES | {str(1 if row.label is None else row.label)})]
    wanted += [(name, {column_key(name), str(value)}) for name, value in row.structures]
    numbers: dict[str, int] = {}
    for label, (structure, names) in enumerate(wanted, 1):
        if not names & present:
            raise InputError(f"has no structure {structure!r}, only {', '.join(sorted(present))}")
        numbers |= dict.fromkeys(names, label)
    # Other structures are passed over, but a slip of the pen would lose points with them.
    for name in sorted(present - numbers.keys()):
        if meant := get_close_matches(name, [CAVITY, *dict(row.structures)], cutoff=0.85):
            raise InputError(f"the structure {name!r} looks like {meant[0]!r}; spell it one way")
    return numbers


def _painted(
    outlines: Outlines, numbers: Mapping[str, int], shape: tuple[int, int]
) -> dict[int | None, np.ndarray]:
    from skimage.draw import polygon

    labels: dict[int | None, np.ndarray] = {}
    # The cavity goes on last, since an epicardial contour encloses it.
    for frame, name in sorted(
        (k for k in outlines if k[1] in numbers), key=lambda k: -numbers[k[1]]
    ):
        what = f"the {name or CAVITY} contour" + ("" if frame is None else f" of frame {frame + 1}")
        inside = np.zeros(shape, bool)
        for points in outlines[frame, name].values():
            for ring in _rings(points):
                if numbers[name] == 1:
                    _check_order(ring, what)
                inside[polygon(*ring.T, shape)] ^= True  # A ring inside another is a hole.
        if numbers[name] == 1 and np.count_nonzero(inside) < 4:
            raise InputError(f"{what} encloses nothing; give at least 3 points, in pixels")
        labels.setdefault(frame, np.zeros(shape, np.uint8))[inside] = numbers[name]
    return labels


def _rings(points: list[tuple[float, float]]) -> list[np.ndarray]:
    """A return to the first point closes a ring, and the next point starts another."""
    rings: list[list[tuple[float, float]]] = [[]]
    for point in points:
        if len(rings[-1]) > 2 and point == rings[-1][0]:
            rings.append([])
        elif point not in rings[-1][-1:]:
            rings[-1].append(point)
    return [np.array(ring) for ring in rings if len(ring) > 2]


def _check_order(ring: np.ndarray, what: str) -> None:
    """Points that are sorted, shuffled or of several frames cross and recross the cavity."""
    travel = np.abs(ring - np.roll(ring, 1, axis=0)).sum()
    # A convex outline covers its height twice and its width twice.
    if travel > 1.9 * 2 * np.ptp(ring, axis=0).sum():
        raise InputError(f"the points of {what} are not in order along one outline")

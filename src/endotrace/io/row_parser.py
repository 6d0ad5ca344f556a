"""From the cells of one row of a sheet to a `Row`, with everything that is wrong with them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from endotrace.data.orientation import FLIPS
from endotrace.data.sequence import CAVITY, Clicks
from endotrace.data.views import normal_view
from endotrace.errors import InputError
from endotrace.io.cells import column_key, frame_index, is_missing, number, whole_number
from endotrace.io.names import PathFinder, checked_id, id_of_file
from endotrace.io.readers.calibration import LARGEST_PIXEL_MM, SMALLEST_PIXEL_MM
from endotrace.io.row import Row

T = TypeVar("T")

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_STRUCTURE = re.compile(r"([^\W\d][\w -]{0,60}?)\s*[=:]\s*([0-9]{1,9})(?:[\s,;]+|$)")


class RowParser:
    """`cells` is keyed by the names in `columns.COLUMNS`; `parse` fills `faults`."""

    def __init__(self, cells: dict[str, str], paths: PathFinder, *, comma_may_group: bool) -> None:
        self._cells = cells
        self._paths = paths
        self._comma_may_group = comma_may_group
        self.faults: list[str] = []

    def parse(self, line: int, extra: dict[str, str]) -> Row:
        if not self._cells.get("image"):
            self.faults.append("names no image")
        image = self._path("image") or Path(self._cells.get("image", ""))
        name = self._cells.get("id") or (id_of_file(image) if image.name else "")
        if name:
            self._attempt(lambda: checked_id(name))
        row = Row(
            id=name,
            image=image,
            subject=self._cells.get("subject") or name,
            view=self._read("view", normal_view) or "",
            split=self._read("split", _split) or "",
            mask=self._path("mask"),
            es_mask=self._path("es_mask"),
            ed_mask=self._path("ed_mask"),
            label=self._read("label", lambda text: whole_number(text, "label")),
            structures=self._read("structures", _structures) or (),
            es_frame=self._frame("es_frame"),
            ed_frame=self._frame("ed_frame"),
            spacing_mm=self._pair("spacing_y_mm", "spacing_x_mm", _spacing),
            clicks=self._clicks(),
            axis_order=self._read("axis_order", _axis_order) or "",
            image_variable=self._read("image_variable", str) or "",
            mask_variable=self._read("mask_variable", str) or "",
            orientation=self._read("orientation", _orientation) or "",
            height_cm=self._read("height_cm", partial(_body_size, "height_cm", 20, 260)),
            weight_kg=self._read("weight_kg", partial(_body_size, "weight_kg", 0.3, 450)),
            extra=extra,
            line=line,
        )
        self._check_together(row)
        return row

    def _check_together(self, row: Row) -> None:
        # Both may be 1, in a clip of one frame.
        if row.es_frame and row.es_frame == row.ed_frame:
            self.faults.append(f"es_frame and ed_frame are both {row.es_frame + 1}")
        if row.mask and (row.es_mask or row.ed_mask):
            self.faults.append("give either mask, or es_mask and ed_mask")
        values = [row.label, *(value for _, value in row.structures)]
        if len(set(values)) < len(values):
            self.faults.append("label and structures give one value to two structures")

    def _attempt(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except InputError as error:
            self.faults.append(str(error))
            return None

    def _given(self, column: str) -> bool:
        return not is_missing(self._cells.get(column, ""))

    def _read(self, column: str, convert: Callable[[str], T]) -> T | None:
        return self._attempt(lambda: convert(self._cells[column])) if self._given(column) else None

    def _path(self, column: str) -> Path | None:
        if column == "image" and self._cells.get(column):  # A folder may be called NA.
            return self._attempt(lambda: self._paths.find(self._cells[column]))
        return self._read(column, self._paths.find)

    def _frame(self, column: str) -> int | None:
        grouping = self._comma_may_group
        return self._read(column, lambda text: frame_index(text, column, comma_may_group=grouping))

    def _pair(
        self, y_column: str, x_column: str, convert: Callable[[str, str], float]
    ) -> tuple[float, float] | None:
        if self._given(x_column) != self._given(y_column):
            self.faults.append(f"give both {x_column} and {y_column}, or neither")
        x = self._read(x_column, lambda text: convert(text, x_column))
        y = self._read(y_column, lambda text: convert(text, y_column))
        return None if x is None or y is None else (y, x)

    def _clicks(self) -> Clicks | None:
        def coordinate(text: str, column: str) -> float:
            return number(text, column, comma_may_group=self._comma_may_group)

        centre = self._pair("centre_y", "centre_x", coordinate)
        toward = self._pair("toward_y", "toward_x", coordinate)
        if toward and not (self._given("centre_x") or self._given("centre_y")):
            self.faults.append("the toward click needs centre_x and centre_y")
        if toward and toward == centre:
            self.faults.append("the two clicks are the same point, which gives no direction")
        return Clicks(centre, toward) if centre else None


def _split(text: str) -> str:
    if text.lower() not in _SPLITS:
        raise InputError(f"split is {text!r}; it must be train, test or empty")
    return _SPLITS[text.lower()]


def _orientation(text: str) -> str:
    known = {column_key(name): name for name in FLIPS} | {"auto": "", "automatic": ""}
    if column_key(text) not in known:
        raise InputError(f"orientation is {text!r}; it must be {', '.join(FLIPS)} or empty")
    return known[column_key(text)]


def _body_size(column: str, least: float, most: float, text: str) -> float:
    unit = column.rpartition("_")[2]
    if not least <= (value := number(text, column, unit=unit)) <= most:
        raise InputError(f"{column} is {text}; it must be {least:g} to {most:g} {unit}, or empty")
    return value


def _spacing(text: str, column: str) -> float:
    value = number(text, column, unit="mm")
    if not SMALLEST_PIXEL_MM <= value <= LARGEST_PIXEL_MM:
        raise InputError(
            f"{column} is {text}; a pixel must be {SMALLEST_PIXEL_MM:g} to {LARGEST_PIXEL_MM:g} mm"
        )
    return value


def _structures(text: str) -> tuple[tuple[str, int], ...]:
    if _STRUCTURE.sub("", text):
        raise InputError(f"structures is {text!r}; write it like 'myocardium=2 atrium=3'")
    pairs = tuple((name.lower(), int(value)) for name, value in _STRUCTURE.findall(text))
    if len({CAVITY, *dict(pairs)}) <= len(pairs):
        raise InputError("structures names a structure twice; the cavity's value goes in label")
    return pairs


def _axis_order(text: str) -> str:
    order = "".join(filter(str.isalpha, text.lower()))
    if "".join(sorted(order)) not in ("xy", "txy", "cxy", "ctxy"):
        raise InputError(
            f"axis_order is {text!r}; use y (rows), x (columns) and, if present, t (frames) "
            "and c (colour), each once"
        )
    return order

"""Deciding whether a header's pixel size is to be believed."""

from typing import NamedTuple

SMALLEST_PIXEL_MM = 0.005
LARGEST_PIXEL_MM = 10.0
MM_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "metre"], 1000.0),
    **dict.fromkeys(["inch", "in"], 25.4),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1.0),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"], 0.001),
    "nm": 1e-6,
}

_SQUARE_WITHIN = 0.005
_MOST_OBLONG = 10


class Calibration(NamedTuple):
    spacing_mm: tuple[float, float] | None
    """Between rows, and between columns."""
    note: str
    """What the user should know of it."""
    aspect: float = 1.0
    """A pixel's width over its height, where there is no spacing."""


def mm_per(unit: str) -> float | None:
    return MM_PER_UNIT.get(unit.strip().lower().removesuffix("s"))


def calibration(
    row_step: float, column_step: float, row_unit: str = "mm", column_unit: str = ""
) -> Calibration:
    """The pixel size in mm, to the six digits that every format keeps."""
    column_unit = column_unit or row_unit
    row_mm, column_mm = mm_per(row_unit), mm_per(column_unit)
    if not row_mm or not column_mm:
        unknown = column_unit if row_mm else row_unit
        note = f"the file's pixel size is in {unknown!r}, which is not a known length"
        return uncalibrated(note, *((row_step, column_step) if row_unit == column_unit else ()))
    rows, columns = (float(f"{mm:.6g}") for mm in (row_step * row_mm, column_step * column_mm))
    if not all(SMALLEST_PIXEL_MM <= step <= LARGEST_PIXEL_MM for step in (rows, columns)):
        note = f"the file's pixel size, {columns:g} by {rows:g} mm, is not plausible"
        return uncalibrated(note, rows, columns)
    return Calibration((rows, columns), "")


def unitless_calibration(row_step: float, column_step: float) -> Calibration:
    """For headers that are in mm by convention, and in which 1 by 1 stands for unknown."""
    if abs(row_step - 1) < 1e-6 and abs(column_step - 1) < 1e-6:
        return uncalibrated(
            "the file's pixel size is 1 by 1, which is what programs write for unknown"
        )
    return calibration(row_step, column_step)


def uncalibrated(note: str, height: float = 1.0, width: float = 1.0) -> Calibration:
    """No size, but perhaps a shape: a pixel's height and width in any one unit."""
    aspect = float(width / height) if height > 0 else 1.0
    oblong = abs(aspect - 1) > _SQUARE_WITHIN and 1 / _MOST_OBLONG <= aspect <= _MOST_OBLONG
    return Calibration(None, note, aspect if oblong else 1.0)

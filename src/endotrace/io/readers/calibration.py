"""Deciding whether a header's pixel size and frame time are to be believed."""

Calibration = tuple[tuple[float, float] | None, str]
"""Millimetres between rows and between columns, or None; and what the user should know of it."""

SMALLEST_PIXEL_MM = 0.005
LARGEST_PIXEL_MM = 10.0
MM_PER_UNIT = {
    **dict.fromkeys(["m", "meter", "metre"], 1000.0),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 10.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1.0),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns"], 0.001),
}

_FRAME_TIME_RANGE_MS = (0.1, 500.0)


def calibration(row_step: float, column_step: float, unit: str = "mm") -> Calibration:
    """The pixel size in mm, to the six digits that every format keeps."""
    if unit.lower() not in MM_PER_UNIT:
        return None, f"the file's pixel size is in {unit!r}, which is not a known length"
    rows, columns = (float(f"{s * MM_PER_UNIT[unit.lower()]:.6g}") for s in (row_step, column_step))
    if not all(SMALLEST_PIXEL_MM <= step <= LARGEST_PIXEL_MM for step in (rows, columns)):
        return None, f"the file's pixel size, {columns:g} by {rows:g} mm, is not plausible"
    return (rows, columns), ""


def unitless_calibration(row_step: float, column_step: float) -> Calibration:
    """For headers that are in mm by convention, and in which 1 by 1 stands for unknown."""
    if abs(row_step - 1) < 1e-6 and abs(column_step - 1) < 1e-6:
        return None, "the file's pixel size is 1 by 1, which is what programs write for unknown"
    return calibration(row_step, column_step)


def frame_time(milliseconds: float) -> float | None:
    shortest, longest = _FRAME_TIME_RANGE_MS
    return float(f"{milliseconds:.6g}") if shortest <= milliseconds <= longest else None


def with_aspect(note: str, width_over_height: float) -> str:
    """Why there is no spacing, and a warning if the pixels are known not to be square."""
    if abs(width_over_height - 1) < 0.02:
        return note
    return (
        f"{note}; its pixels are {width_over_height:.3g} times as wide as tall, and are taken "
        "to be square unless the sheet gives spacing_x_mm and spacing_y_mm"
    )

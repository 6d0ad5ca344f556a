"""A point that a wall passes through."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

from endotrace.data.contours import CAVITY, CONTOUR_STRUCTURES
from endotrace.errors import InputError

MOST_PINS = 1000


class Pin(NamedTuple):
    """In the clip's own pixels; frames, rows and columns count from 0."""

    frame: int
    row: float
    column: float
    structure: str = CAVITY


def checked_pins(
    pins: Iterable[Any], shape: tuple[int, ...], structures: Iterable[str]
) -> list[Pin]:
    """For a clip of that (frame, row, column) shape, with those structures."""
    outlined = [name for name in structures if name in CONTOUR_STRUCTURES]
    checked = []
    for given in pins:
        parts = tuple(given) if isinstance(given, Iterable) else ()
        if len(parts) not in (3, 4) or not all(isinstance(part, Real) for part in parts[:3]):
            raise InputError(f"pins: {given!r} is not (frame, row, column)")
        frame, row, column = map(float, parts[:3])
        structure = parts[3] if parts[3:] else CAVITY
        named = f"pins: ({frame:g}, {row:g}, {column:g})"
        if frame not in range(shape[0]):
            raise InputError(f"{named} is not in the clip, whose frames are 0 to {shape[0] - 1}")
        if not (-0.5 <= row <= shape[1] - 0.5 and -0.5 <= column <= shape[2] - 0.5):
            raise InputError(
                f"{named} is outside the image of {shape[1]} rows and {shape[2]} columns"
            )
        if structure not in outlined:
            raise InputError(
                f"{named} is on {structure!r}, but the walls are {', '.join(outlined)}"
            )
        checked.append(Pin(int(frame), row, column, structure))
        if len(checked) > MOST_PINS:
            raise InputError(f"pins: there may be {MOST_PINS} at most")
    return checked

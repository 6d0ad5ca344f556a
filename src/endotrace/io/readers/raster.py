"""What every reader returns, and the steps that they share.

A reader's InputError gives the cause alone; `formats.read_raster` adds the file's name.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.errors import InputError
from endotrace.io.readers.colours import ColourSample
from endotrace.io.readers.timing import Timing

MAX_SIDE = 4096
MAX_FRAMES = 5000
MAX_PIXELS = 1_000_000_000

COLOUR_DOPPLER = "colour-doppler"
SPECTRAL_DOPPLER = "spectral-doppler"
M_MODE = "m-mode"
SIDE_BY_SIDE = "side-by-side"

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Request:
    """What the caller knows of a file."""

    labels: bool = False
    """It is a mask, so a palette's indices matter and not its colours."""
    variable: str = ""
    axis_order: str = ""


@dataclass(frozen=True, eq=False)
class Segment:
    """One of a 3D Slicer segmentation's: the pixels of its layer that have its value."""

    name: str
    value: int
    layer: np.ndarray


@dataclass(frozen=True, eq=False)
class Raster:
    frames: np.ndarray
    """(frame, row, column), grey."""
    spacing_mm: tuple[float, float] | None = None
    """Between rows, and between columns."""
    spacing_note: str = "the file holds no pixel size"
    """Why there is no spacing, or what was assumed to get one; empty if it is plainly stated."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height, where there is no spacing."""
    timing: Timing = field(default_factory=Timing)
    geometry: Geometry = field(default_factory=Geometry)
    notes: tuple[str, ...] = ()
    lossy: bool = False
    flags: tuple[str, ...] = ()
    """What the header says that the picture shows, besides one plain scan."""
    colours: ColourSample = field(default_factory=ColourSample)
    segments: tuple[Segment, ...] = ()


def check_size(frames: int, rows: int, columns: int) -> None:
    """Refuse a size, which readers take from the header before they decode anything."""
    if min(frames, rows, columns) < 1:
        raise InputError("holds no pixels")
    if max(rows, columns) > MAX_SIDE:
        raise InputError(f"frames of {columns} by {rows} pixels; the limit is {MAX_SIDE} a side")
    if frames > MAX_FRAMES:
        raise InputError(f"{frames} frames; the limit is {MAX_FRAMES}")
    if frames * rows * columns > MAX_PIXELS:
        raise InputError(
            f"{frames} frames of {columns} by {rows} pixels; the limit is {MAX_PIXELS:,} pixels "
            "in all, so cut the clip shorter"
        )


def to_grey(frame: np.ndarray) -> np.ndarray:
    """The luma of a (row, column[, channel]) image, in its own type. Alpha is dropped."""
    if frame.ndim == 2:
        return frame
    if frame.shape[2] > 4:
        raise InputError(f"has {frame.shape[2]} values per pixel, which is neither grey nor colour")
    red = frame[..., 0]
    if frame.shape[2] < 3 or all(np.array_equal(red, frame[..., k]) for k in (1, 2)):
        return red
    luma = frame[..., :3] @ _LUMA
    return (luma if frame.dtype.kind == "f" else np.rint(luma)).astype(frame.dtype)


def stack_grey(
    frames: Iterable[np.ndarray], count: int, colours: ColourSample | None = None
) -> np.ndarray:
    """`count` frames as one grey array, with no more than one of them in colour at a time."""
    stack, filled = np.empty(0), 0
    for frame in frames:
        if frame.dtype.kind not in "buif":
            raise InputError(f"holds values of type {frame.dtype}, not grey levels")
        grey = to_grey(frame.astype(np.uint8) if frame.dtype == bool else frame)
        if filled == 0:
            stack = np.empty((count, *grey.shape), grey.dtype.newbyteorder("="))
        if filled == count:
            raise InputError(f"holds more than the {count} frames that its header states")
        if grey.shape != stack.shape[1:] or grey.dtype.newbyteorder("=") != stack.dtype:
            raise InputError(f"frame {filled + 1} differs from the first in size or bit depth")
        if grey.dtype.kind == "f" and not np.isfinite(grey).all():
            raise InputError(f"frame {filled + 1} has NaN or infinite pixels; set them to 0")
        if colours and frame.ndim == 3 and frame.shape[2] > 2:
            colours.offer(partial(np.asarray, frame))
        stack[filled] = grey
        filled += 1
    if filled < count:
        raise InputError(f"is cut short: it holds {filled} of its {count} frames")
    return stack


def volume_frames(shape: tuple[int, ...], request: Request) -> int:
    """The frame count of an (x, y, ...) volume, of which only one further axis may be long."""
    further = [size for size in shape[2:] if size != 1]
    if len(shape) < 2 or len(further) > 1:
        sizes = " by ".join(map(str, shape))
        raise InputError(f"is {sizes}, not a 2-D clip; export one slice over time")
    count = further[0] if further else 1
    # A mask may be stored in any orientation, since its header tells how it lies on its clip.
    if not request.labels and 4 * min(shape[:2]) < min(max(shape[:2]), count):
        raise InputError(
            f"would be {count} frames of {shape[0]} by {shape[1]} pixels; "
            "save it with the axes (x, y, frame)"
        )
    check_size(count, shape[1], shape[0])
    return count

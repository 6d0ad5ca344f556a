"""Which axis of a bare array is which: t for frames, y for rows, x for columns, c for colour."""

from dataclasses import dataclass

import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.colours import ColourSample
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey

_SHORTEST_SIDE = 32
_FIX = (
    "give it in a sheet's axis_order column, such as tyx or yxt "
    "(t frames, y rows, x columns, c colour)"
)


@dataclass(frozen=True)
class Order:
    axes: str
    shape: tuple[int, ...]
    """The array's, but for axes of length 1 that `axes` leaves out."""


def resolve_order(shape: tuple[int, ...], request: Request, *, matlab: bool) -> Order:
    """The order that was asked for, or else the format's custom; within the size limits."""
    squeezed = tuple(size for size in shape if size != 1)
    if request.axis_order:
        # A mask has no colour, and that of a single frame no time.
        spare = ("", "c", "ct") if request.labels else ("",)
        orders = ["".join(a for a in request.axis_order if a not in drop) for drop in spare]
        fitting = [Order(a, s) for a in orders for s in (shape, squeezed) if len(a) == len(s)]
        if not fitting:
            raise InputError(f"its shape {shape} does not fit axis_order {request.axis_order}")
        order = fitting[0]
    else:
        customs = ("yx", "yxt", "yxct") if matlab else ("yx", "tyx", "tyxc")
        order = Order(next((a for a in customs if len(a) == len(squeezed)), ""), squeezed)
    sizes = dict(zip(order.axes, order.shape, strict=False))
    if not order.axes or sizes.get("c", 3) not in (1, 3, 4):
        raise InputError(f"the axis order of its shape {shape} is unknown; {_FIX}")
    check_size(sizes.get("t", 1), sizes["y"], sizes["x"])
    return order


def ordered_raster(values: np.ndarray, order: Order, request: Request) -> Raster:
    axes = order.axes + "".join(axis for axis in "tc" if axis not in order.axes)
    values = values.reshape(order.shape + (1,) * (4 - len(order.shape)))
    values = values.transpose([axes.index(axis) for axis in "tyxc"])
    colours = ColourSample()
    frames = stack_grey(values, len(values), colours)
    notes: tuple[str, ...] = ()
    # A mask's order is checked by its having to match the clip.
    if not request.axis_order and not request.labels and "t" in order.axes:
        if not _first_axis_is_time(frames, rival=2 if order.axes[0] == "t" else 1):
            raise InputError(
                f"its shape {order.shape} does not look like the usual axis order {order.axes}; "
                + _FIX
            )
        if order.axes == "yxt" and len(frames) == 3:
            notes = ("read as 3 frames; if it is one colour image, set axis_order to yxc",)
    return Raster(frames, None, "an array file holds no pixel size", notes=notes, colours=colours)


def _first_axis_is_time(frames: np.ndarray, rival: int) -> bool:
    """Time is too short to be a side of the image, or else brightness is steadier along it."""
    count, other = len(frames), frames.shape[rival]
    if count < _SHORTEST_SIDE <= other:
        return True
    if other <= 4:
        return False
    profiles = frames.mean(axis=3 - rival, dtype=np.float32)
    return bool(profiles.mean(axis=1).std() <= profiles.mean(axis=0).std())

"""Laying a mask's pixels on its clip's, as a viewer would lay them."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.data.sequence import Sequence
from endotrace.errors import InputError

_FIX = "save it again in the clip's geometry"


@dataclass(frozen=True, eq=False)
class Aligned:
    frames: np.ndarray
    """The mask's own frames, each on the pixels of one of the clip's."""
    first_frame: int | None = None
    """Where the header puts the first of them along the clip, if it says."""
    cropped: bool = False
    """Whether it was cut out of the clip's volume."""


def aligned(frames: np.ndarray, mask: Geometry, sequence: Sequence) -> Aligned:
    """Turned back and moved into place; InputError if the labels do not then lie on the clip."""
    clip = sequence.geometry.or_plain(sequence.spacing)
    count, shape = len(sequence.frames), sequence.frames.shape[1:]
    bare = _unoriented(mask) and _unit_pixels(mask)
    if not mask.placed or (bare and not _unit_pixels(clip)):
        return _pixel_by_pixel(frames, shape)
    fits = frames.shape[1:] == shape
    square_on = _square_on(frames, mask, clip, count)
    if square_on is None:
        if fits and (bare or not clip.placed):
            return Aligned(frames)
        raise InputError(f"its header places it rotated relative to the clip; {_FIX}")
    turned, steps, start = square_on
    x, y = np.rint(start[:2] / steps[:2]).astype(int).tolist()
    in_step = len(turned) == 1 or np.isclose(steps[2], clip.spacing[2], rtol=0.01)
    first = round(start[2] / clip.spacing[2]) if in_step else None
    if first and (not any(mask.origin) or (not clip.placed and len(turned) == count)):
        first = None  # One of the two has no origin to count from.
    to_scale = any(
        np.allclose(steps[:2], size, rtol=0.01)
        for size in (clip.spacing[:2], sequence.spacing[::-1])
    )
    covers = x == y == 0 and turned.shape[1:] == shape
    # A header that was never filled in says nothing of where the mask lies.
    unset = not clip.placed or (_unoriented(mask) and (bare or _unoriented(clip)))
    if not to_scale and clip.placed and sequence.spacing_mm and not _unit_pixels(mask):
        raise _other_pixel_size(steps, sequence.spacing[::-1])
    if covers:
        return Aligned(turned, first)
    if fits and unset:
        return Aligned(frames)
    moved = _moved(turned, x, y, shape) if to_scale else None
    upright = np.allclose(mask.axes[:, :2], clip.axes[:, :2], atol=0.01)
    if fits and upright and not any(mask.origin[:2]):
        if moved is None:
            return Aligned(frames)
        raise InputError(
            f"its origin is 0 and the clip's is not, so it is either shifted or has lost it; {_FIX}"
        )
    if (x == y == 0 or _unoriented(mask)) and not (first or _is_tight(turned, shape)):
        return _pixel_by_pixel(frames, shape)  # Likelier another clip's mask than a crop.
    if not to_scale:
        raise _other_pixel_size(steps, clip.spacing)
    if moved is None:
        how = "shifted" if upright else "flipped or transposed"
        raise InputError(f"its header places it {how}, with labels outside the clip; {_FIX}")
    return Aligned(moved, first, cropped=True)


def _pixel_by_pixel(frames: np.ndarray, shape: tuple[int, ...]) -> Aligned:
    rows, columns = frames.shape[1:]
    if (rows, columns) != shape:
        swapped = ", so its axes are swapped" if (columns, rows) == shape else ""
        raise InputError(
            f"the mask is {columns} by {rows} pixels but the clip is "
            f"{shape[1]} by {shape[0]}{swapped}"
        )
    return Aligned(frames)


def _square_on(
    frames: np.ndarray, mask: Geometry, clip: Geometry, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The frames with flips and swaps undone; along the clip's axes, their steps and start."""
    cosines = np.linalg.solve(clip.axes, mask.axes)
    turn = np.rint(cosines)
    if not np.allclose(cosines, turn, atol=0.01) or (mask.index_values and not turn[2, 2]):
        return None

    def start(flipped: np.ndarray) -> np.ndarray:
        corner = mask.affine @ [*((np.array(frames.shape[::-1]) - 1) * flipped), 1]
        return np.linalg.solve(clip.axes, corner[:3] - clip.origin)

    flipped = turn.sum(axis=0) < 0
    # A whole clip that starts on the first frame is not in reverse, whichever way z points.
    whole = len(frames) == count and abs(start(flipped & [1, 1, 0])[2]) < clip.spacing[2] / 2
    if turn[2, 2] and (whole or mask.index_values):
        flipped[2] = False
    volume = np.flip(frames.T, tuple(np.flatnonzero(flipped)))
    turned = volume.transpose(np.abs(turn).argmax(axis=1)).T
    return turned, np.abs(turn) @ mask.spacing, start(flipped)


def _moved(frames: np.ndarray, x: int, y: int, shape: tuple[int, ...]) -> np.ndarray | None:
    """With its first pixel at (x, y) of the clip; None if that would cut labels off."""
    top, left = max(y, 0), max(x, 0)
    kept = frames[:, top - y : max(shape[0] - y, 0), left - x : max(shape[1] - x, 0)]
    if np.count_nonzero(kept) < np.count_nonzero(frames):
        return None
    moved = np.zeros((len(frames), *shape), frames.dtype)
    moved[:, top : top + kept.shape[1], left : left + kept.shape[2]] = kept
    return moved


def _is_tight(frames: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether it ends where its labels do, as a crop to them does."""
    rows, columns = frames.shape[1:]
    return bool(
        (rows == shape[0] or frames[:, -1].any())
        and (columns == shape[1] or frames[:, :, -1].any())
    )


def _other_pixel_size(steps: np.ndarray, clip_steps: tuple[float, ...]) -> InputError:
    return InputError(
        f"its pixels are {steps[0]:.4g} by {steps[1]:.4g} mm but the clip's are "
        f"{clip_steps[0]:.4g} by {clip_steps[1]:.4g}; {_FIX}"
    )


def _unoriented(geometry: Geometry) -> bool:
    """As ITK, or nibabel with its opposite axes, writes a bare array."""
    plane = geometry.axes[:2, :2]
    return not any(geometry.origin) and any(np.allclose(plane, s * np.eye(2)) for s in (1, -1))


def _unit_pixels(geometry: Geometry) -> bool:
    return bool(np.allclose(geometry.spacing[:2], 1))

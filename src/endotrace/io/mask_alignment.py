"""Laying a mask's pixels on its clip's, as a viewer would lay them."""

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.data.sequence import Sequence
from endotrace.errors import InputError

_FIX = "save it again in the clip's geometry"


def aligned(frames: np.ndarray, mask: Geometry, sequence: Sequence) -> np.ndarray:
    """The mask's frames in the clip's orientation; InputError if they do not cover its pixels."""
    clip = sequence.geometry
    bare = _unoriented(mask) and _unit_pixels(mask) and not _unit_pixels(clip)
    if mask.placed and clip.placed and not bare:
        frames = _reoriented(frames, mask, sequence)
        _check_pixel_size(mask, sequence)
    (rows, columns), (clip_rows, clip_columns) = frames.shape[1:], sequence.frames.shape[1:]
    if (rows, columns) != (clip_rows, clip_columns):
        swapped = (
            ", so its axes are swapped" if (columns, rows) == (clip_rows, clip_columns) else ""
        )
        raise InputError(
            f"the mask is {columns} by {rows} pixels but the clip is "
            f"{clip_columns} by {clip_rows}{swapped}"
        )
    return frames


def _reoriented(frames: np.ndarray, mask: Geometry, sequence: Sequence) -> np.ndarray:
    clip = sequence.geometry
    cosines = clip.axes.T @ mask.axes
    turn = np.rint(cosines)
    square_on = np.allclose(cosines, turn, atol=0.01)
    if square_on:
        # Undo flips and swaps, provided that the mask then starts where the clip does.
        flipped = turn.sum(axis=0) < 0
        corner = mask.affine @ [*((np.array(frames.shape[::-1]) - 1) * flipped), 1]
        offset = np.abs(np.linalg.solve(clip.affine, corner)[:3])
        if offset[:2].max() < 0.5:
            if offset[2] >= 0.5 and turn[2, 2]:  # Not the clip's frames in reverse, then.
                flipped[2] = False
            volume = np.flip(frames.T, tuple(np.flatnonzero(flipped)))
            return volume.transpose(np.abs(turn).argmax(axis=1)).T
    upright = square_on and turn[0, 0] == turn[1, 1] == 1
    if upright and not (any(mask.origin[:2]) and any(clip.origin[:2])):
        return frames  # One of the two has lost its origin, which turns nothing.
    if _unoriented(mask) and (_unoriented(clip) or _unit_pixels(mask)):
        return frames
    how = "shifted" if upright else "flipped, transposed or rotated"
    raise InputError(f"its header places it {how} relative to the clip; {_FIX}")


def _check_pixel_size(mask: Geometry, sequence: Sequence) -> None:
    clip = sequence.geometry
    if sequence.spacing_mm is None or _unit_pixels(mask):
        return
    x, y, _ = np.abs(clip.axes.T @ mask.axes) @ mask.spacing
    if not any(
        np.allclose((x, y), s, rtol=0.01) for s in (clip.spacing[:2], sequence.spacing[::-1])
    ):
        raise InputError(
            f"its pixels are {x:.4g} by {y:.4g} mm but the clip's are "
            f"{sequence.spacing[1]:.4g} by {sequence.spacing[0]:.4g}; {_FIX}"
        )


def _unoriented(geometry: Geometry) -> bool:
    """As ITK, or nibabel with its opposite axes, writes a bare array."""
    plane = geometry.axes[:2, :2]
    return not any(geometry.origin) and any(np.allclose(plane, s * np.eye(2)) for s in (1, -1))


def _unit_pixels(geometry: Geometry) -> bool:
    return bool(np.allclose(geometry.spacing[:2], 1))

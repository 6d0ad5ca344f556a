"""From a row of the sheet to its sequence and its tracing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from endotrace.data.sequence import CAVITY, Sequence, Tracing
from endotrace.errors import InputError
from endotrace.io.contour_points import read_contours
from endotrace.io.mask_alignment import aligned
from endotrace.io.mask_frames import frame_of_phase, frames_of_folder, frames_of_stack
from endotrace.io.mask_values import labels_of, mask_values
from endotrace.io.names import exists
from endotrace.io.readers.folder import numbered_files, read_folder
from endotrace.io.readers.formats import read_raster
from endotrace.io.readers.raster import Raster, Request
from endotrace.io.row import Row
from endotrace.io.text_table import TABLE_SUFFIXES


def load_sequence(row: Row) -> Sequence:
    """Read a row's clip. Its tracing is never opened, and need not exist.

    Args:
        row: Of a sheet from `read_sheet`.

    Returns:
        Its grey `frames` as (frame, row, column), with what the row and the file say of them.
        Where both give a spacing, the row's counts.

    Raises:
        InputError: The file cannot be read, or the row's frames or clicks lie outside it.

    Example:
        >>> clip = endotrace.load_sequence(sheet.rows[0])
    """
    raster = _read(row.image, Request(variable=row.image_variable, axis_order=row.axis_order))
    with _naming(row.image):
        _check_within(row, *raster.frames.shape)
    notes = raster.notes
    if row.spacing_mm is None and raster.spacing_note:
        consequence = "" if raster.spacing_mm else "results are in pixels: "
        notes += (consequence + raster.spacing_note,)
    return Sequence(
        frames=raster.frames,
        id=row.id,
        subject=row.subject,
        view=row.view,
        spacing_mm=row.spacing_mm or raster.spacing_mm,
        es_frame=row.es_frame,
        ed_frame=row.ed_frame,
        clicks=row.clicks,
        frame_time_ms=raster.frame_time_ms,
        geometry=raster.geometry,
        notes=notes,
    )


def load_tracing(row: Row, sequence: Sequence) -> Tracing:
    """Read a row's tracing, on the pixels of its clip.

    Args:
        row: Of a sheet from `read_sheet`.
        sequence: What `load_sequence` gave for that row.

    Returns:
        A tracing. Its `labels` have the clip's shape: 1 is the cavity, k + 1 is `structures[k]`,
        and an untraced frame is all 0.

    Raises:
        InputError: The row names no tracing, or one that does not fit the clip.

    Example:
        >>> frames = endotrace.load_tracing(row, endotrace.load_sequence(row)).traced_frames
    """
    if not row.traced:
        raise InputError(f"{row.id}: the sheet names no mask for it")
    labels = np.zeros(sequence.frames.shape, np.uint8)
    for column in ("mask", "es_mask", "ed_mask"):
        if path := getattr(row, column):
            for frame, traced in _traced_frames(path, column, row, sequence).items():
                labels[frame] = traced
    for label, (name, value) in enumerate(row.structures, 2):
        if not any((frame == label).any() for frame in labels):
            raise InputError(
                f"{row.mask_files[0]}: has no value {value}, which is given for {name}"
            )
    return Tracing(labels, (CAVITY, *(name for name, _ in row.structures)))


def load_labels(path: Path | str, sequence: Sequence) -> np.ndarray:
    """A method's mask of the whole clip, as uint8. It may be empty, and 0/255 becomes 0/1."""
    path = Path(path)
    frames, values = _read_mask(path, Request(labels=True), sequence)
    with _naming(path):
        if len(frames) != len(sequence.frames):
            raise InputError(f"has {len(frames)} frames but the clip has {len(sequence.frames)}")
        if set(values) <= {0, 255}:
            return (frames > 0).view(np.uint8)
        if not set(values) <= set(range(256)):
            raise InputError(f"holds values from {values[0]:g} to {values[-1]:g}, not labels")
    return frames.astype(np.uint8, order="C")


def _read(path: Path, request: Request) -> Raster:
    if not exists(path):
        raise InputError(f"{path}: does not exist")
    return read_folder(path, request) if path.is_dir() else read_raster(path, request)


def _read_mask(path: Path, request: Request, sequence: Sequence) -> tuple[np.ndarray, list[float]]:
    raster = _read(path, request)
    with _naming(path):
        frames, values = mask_values(raster)
        return aligned(frames, raster.geometry, sequence), values


def _traced_frames(path: Path, column: str, row: Row, sequence: Sequence) -> dict[int, np.ndarray]:
    """The labels in one of the row's files, by frame."""
    count, height, width = sequence.frames.shape
    if path.suffix.lower() in TABLE_SUFFIXES:
        by_frame = read_contours(path, row, (height, width))
        with _naming(path):
            if column != "mask" and len(by_frame) == 1:
                return {frame_of_phase(column, row, count): by_frame.popitem()[1]}
            if None in by_frame and count > 1:
                raise InputError(f"needs a 'frame' column, since the clip has {count} frames")
            traced = {frame or 0: labels for frame, labels in by_frame.items()}
            if max(traced) >= count:
                raise InputError(f"traces frame {max(traced) + 1}, but the clip has {count}")
    else:
        frames, values = _read_mask(
            path, Request(True, row.mask_variable, row.axis_order), sequence
        )
        numbers = list(numbered_files(path)) if path.is_dir() else None
        with _naming(path):
            labels = labels_of(frames, values, row)
            if column != "mask" and len(labels) == 1:
                places = [frame_of_phase(column, row, count)]
            elif numbers:
                places = frames_of_folder(numbers, row, count)
            else:
                places = frames_of_stack(labels, row, count)
        traced = dict(zip(places, labels, strict=True))
    if column == "mask":
        return traced
    with _naming(path):
        frame = frame_of_phase(column, row, count)
        if frame not in traced or not (traced[frame] == 1).any():
            raise InputError(f"is the {column}, but does not trace frame {frame + 1}")
    return {frame: traced[frame]}


def _check_within(row: Row, count: int, height: int, width: int) -> None:
    for column, frame in (("es_frame", row.es_frame), ("ed_frame", row.ed_frame)):
        if frame is not None and frame >= count:
            raise InputError(f"{column} is {frame + 1}, but the clip's last frame is {count}")
    if count > 1 and row.es_frame is not None and row.es_frame == row.ed_frame:
        raise InputError(f"es_frame and ed_frame are both {row.es_frame + 1}")
    # The other click gives only a direction, so it may lie anywhere.
    y, x = row.clicks.centre if row.clicks else (0, 0)
    if not (-0.5 <= y <= height - 0.5 and -0.5 <= x <= width - 0.5):
        raise InputError(
            f"the centre click ({x:g}, {y:g}) is outside its {width} by {height} pixels"
        )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

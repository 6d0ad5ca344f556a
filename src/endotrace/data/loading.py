"""From a row of the sheet to its sequence and its tracing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from endotrace.data.contour_points import read_contours
from endotrace.data.mask_alignment import aligned
from endotrace.data.mask_frames import frame_of_phase, frames_of_folder, frames_of_stack
from endotrace.data.mask_values import labels_of, mask_values
from endotrace.data.names import exists
from endotrace.data.readers.folder import numbered_files, read_folder
from endotrace.data.readers.formats import read_raster
from endotrace.data.readers.raster import Raster, Request
from endotrace.data.row import Row
from endotrace.data.sequence import CAVITY, Sequence, Tracing
from endotrace.data.text_table import TABLE_SUFFIXES
from endotrace.errors import InputError


def load_sequence(row: Row) -> Sequence:
    """The row's clip. Its tracing is never opened, and need not exist."""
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
    """The row's tracing on every frame of `sequence`; untraced frames are 0."""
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

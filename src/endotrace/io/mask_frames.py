"""Which frames of a clip a mask with fewer frames belongs to."""

import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.folder import numbered_files
from endotrace.io.row import Row


def frames_of_stack(labels: np.ndarray, row: Row, count: int) -> list[int]:
    """A stack holds every frame, or else just ES and ED, of which the smaller cavity is ES."""
    if len(labels) == count:
        return list(range(count))
    if len(labels) == 2 and row.es_frame is not None and row.ed_frame is not None:
        first, second = np.count_nonzero(labels == 1, axis=(1, 2))
        if first and second and first != second:
            return [row.es_frame, row.ed_frame][:: 1 if first < second else -1]
    fix = {
        1: "; name a single traced frame's file in es_mask or ed_mask",
        2: "; if they are ES and ED, trace both and give es_frame and ed_frame",
    }
    raise InputError(
        f"the mask has {len(labels)} frame{'s' * (len(labels) > 1)} but the clip has {count}"
        + fix.get(len(labels), "")
    )


def frames_of_folder(numbers: list[int], row: Row, count: int) -> list[int]:
    """The frames of numbered masks, where it is certain what the numbers count from."""
    if len(numbers) == count:
        return list(range(count))
    if row.image.is_dir():
        frame_of = {number: frame for frame, number in enumerate(numbered_files(row.image))}
        if strays := [number for number in numbers if number not in frame_of]:
            raise InputError(f"holds a mask numbered {strays[0]}, but the clip has no such image")
        return [frame_of[number] for number in numbers]
    readings = [[number - first for number in numbers] for first in (0, 1)]
    readings = [frames for frames in readings if frames[0] >= 0 and frames[-1] < count]
    if not readings:
        raise InputError(
            f"holds masks numbered up to {numbers[-1]}, but the clip has {count} frames"
        )
    stated = {row.es_frame, row.ed_frame} - {None}
    matches = [len(stated.intersection(frames)) for frames in readings]
    if matches.count(max(matches)) > 1:
        raise InputError(
            "its numbers could count frames from 0 or from 1; give es_frame and ed_frame to tell"
        )
    return readings[matches.index(max(matches))]


def frame_of_phase(column: str, row: Row, count: int) -> int:
    """The frame that the file in `es_mask` or `ed_mask` traces."""
    frame = row.es_frame if column == "es_mask" else row.ed_frame
    if frame is None and count > 1:
        raise InputError(f"the sheet must give {column.replace('mask', 'frame')} with {column}")
    return frame or 0

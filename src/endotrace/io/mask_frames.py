"""Which frames of a clip a mask with fewer frames belongs to."""

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.data.sequence import Sequence
from endotrace.errors import InputError
from endotrace.io.mask_alignment import Aligned
from endotrace.io.readers.folder import numbered_files
from endotrace.io.readers.raster import Raster
from endotrace.io.row import Row


def frames_by_header(mask: Aligned, geometry: Geometry, sequence: Sequence) -> list[int] | None:
    """Where the header puts each of the mask's frames; an empty one may lie outside the clip.

    None if it puts them at the start, as does any header that was never told otherwise.
    """
    count, length = len(sequence.frames), len(mask.frames)
    if geometry.index_values and (length > 1 or not mask.first_frame):
        places = _by_index(geometry, sequence) if length < count else None
    else:
        places = [mask.first_frame + k for k in range(length)] if mask.first_frame else None
    if places is None or places == list(range(length)):
        return None
    if not any(0 <= place < count for place in places):
        return None  # Its z is a position in the body, and not a frame.
    for place, frame in zip(places, mask.frames, strict=True):
        if not 0 <= place < count and frame.any():
            raise InputError(
                f"its header puts a traced frame at {place + 1}, but the clip has frames 1 to "
                f"{count}; save it again in the clip's geometry"
            )
    return places


def starts_the_clip(mask: Aligned, raster: Raster, sequence: Sequence) -> bool:
    """Whether a short mask at the start was cut from there, and not merely saved with no place."""
    # Where a viewer shows one frame at a time, whichever was traced is saved at the start.
    in_volume = sequence.geometry.volume or len(mask.frames) > 1
    return mask.first_frame == 0 and in_volume and (mask.cropped or bool(raster.segments))


def _by_index(mask: Geometry, sequence: Sequence) -> list[int] | None:
    """A sequence's frames go with those of the clip that have the same index values."""
    clip = sequence.geometry
    if clip.index_values and clip.index_in_ms == mask.index_in_ms:
        index = np.array(clip.index_values)
    elif mask.index_in_ms and sequence.times_ms is not None:
        index = sequence.times_ms
    else:
        return None
    if mask.index_in_ms and not np.mod(mask.index_values, 1000).any() and (index % 1000).any():
        return None  # Whole seconds are how Slicer and ITK number frames whose times they lack.
    places = np.rint(np.interp(mask.index_values, index, np.arange(len(index)))).astype(int)
    close = np.abs(index[places] - mask.index_values) <= 0.25 * np.diff(index).min()
    return places.tolist() if close.all() and len(set(places)) == len(places) else None


def frames_of_stack(labels: np.ndarray, row: Row, count: int, from_start: bool) -> list[int]:
    """A stack holds every frame; or ES and ED, of which the smaller is ES; or the clip's first."""
    if len(labels) == count:
        return list(range(count))
    if len(labels) == 2 and row.es_frame is not None and row.ed_frame is not None:
        first, second = np.count_nonzero(labels == 1, axis=(1, 2))
        if first and second and first != second:
            return [row.es_frame, row.ed_frame][:: 1 if first < second else -1]
    if from_start and len(labels) < count:
        return list(range(len(labels)))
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
    images = numbered_files(row.image) if row.image.is_dir() else {}
    frame_of = {number: frame for frame, number in enumerate(images)}
    if len(numbers) == count and set(numbers) != set(images):
        return list(range(count))
    if images:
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

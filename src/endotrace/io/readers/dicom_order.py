"""Whether DICOM frames are one slice over time, in what order, and when each was taken."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.valuerep import DT

from endotrace.errors import InputError
from endotrace.io.readers.dicom_header import numbers
from endotrace.io.readers.timing import (
    LONGEST_STEP_MS,
    Series,
    Timing,
    even_timing,
    first_known,
    timing_of,
)

Order = tuple[list[int], Timing]
"""The stored frames' indices in order of time, and their times in that order."""

_PLACES = (
    *("ImagePositionPatient", "ImagePositionVolume", "ImageOrientationPatient"),
    *("SliceLocation", "InStackPositionNumber"),
)
_SLICE_VECTORS = ("SliceLocationVector", "GridFrameOffsetVector", "SliceVector")
_TRIGGERS = ("NominalCardiacTriggerDelayTime", "TriggerTime")
_CLOCKS = ("FrameReferenceDateTime", "FrameAcquisitionDateTime", "AcquisitionDateTime")
_IDENTITIES = {
    "PatientID": "patients",
    "PatientName": "patients",
    "StudyInstanceUID": "studies",
    "SeriesInstanceUID": "series",
}
_ONE_SLICE = "a clip is one slice over time"


def frame_order(header: Dataset, count: int) -> Order:
    """Of the frames in one file."""
    if count > 1 and any(len(set(numbers(header, tag))) > 1 for tag in _SLICE_VECTORS):
        raise InputError(f"holds several slices; {_ONE_SLICE}")
    groups = header.get("PerFrameFunctionalGroupsSequence") or []
    if count < 2 or len(groups) != count:
        return list(range(count)), _cine_timing(header, count)
    order, timing = _in_time([_flattened(group) for group in groups], list(range(count)))
    return order, first_known([timing, _cine_timing(header, count)])


def series_order(files: list[Path]) -> Series:
    """Of a folder's files, one for each frame.

    The names of exported files often follow no order. Identifiers are compared, never quoted.
    """
    headers = [pydicom.dcmread(path, stop_before_pixels=True, force=True) for path in files]
    if any(int(header.get("NumberOfFrames") or 1) > 1 for header in headers):
        return Series()
    for tag, several in _IDENTITIES.items():
        kinds = len({str(header.get(tag) or "") for header in headers} - {""})
        # Some programs start a new series for every image that they save.
        if kinds > 1 and not (several == "series" and kinds == len(files)):
            raise InputError(f"holds images of {kinds} {several}; keep one clip per folder")
    notes: tuple[str, ...] = ()
    frames = [_flattened(h.get("PerFrameFunctionalGroupsSequence", [h])[0], h) for h in headers]
    clock = _clock(frames)
    lone = len({header.get("SeriesInstanceUID") for header in headers}) > 1
    instances = _column(frames, "InstanceNumber")
    by_number = np.argsort(instances).tolist() if _distinct(instances) else []
    order, timing = _in_time(frames, by_number)
    slow = _distinct(clock) and np.median(np.diff(sorted(clock))) > LONGEST_STEP_MS
    if not timing.step_ms and (lone or slow):
        notes = ("the folder's images may be separate stills, and not the frames of one clip",)
    return Series([int(number) for number in instances if by_number], order, timing, notes)


def _cine_timing(header: Dataset, count: int) -> Timing:
    steps = numbers(header, "FrameTimeVector")
    if len(steps) == count > 3 and np.allclose(np.diff(steps), steps[1], rtol=0.5):
        times = np.array(steps)  # Some programs write the times, in place of their steps.
    else:
        # The first entry stands for the first frame, and is 0 where it is not left out.
        times = np.cumsum([0, *(steps if len(steps) == count - 1 and all(steps) else steps[1:])])
    vector = timing_of(times)
    if len(times) != count:
        vector = Timing(vector.step_ms)
    single = even_timing(sum(numbers(header, "FrameTime")))
    rates = [even_timing(1000 / rate) for rate in numbers(header, "CineRate") if rate]
    pointed_at = np.ravel(header.get("FrameIncrementPointer") or [])
    preferred = [single, vector] if int(Tag("FrameTime")) in pointed_at else [vector, single]
    return first_known([*preferred, *rates])


def _flattened(groups: Dataset, header: Dataset | None = None) -> Dataset:
    """An image's own tags, and those of a frame's functional groups, in one dataset."""
    flat = Dataset()
    flat.update(header or {})
    if groups is not header:
        for group in groups:
            if group.VR == "SQ" and group.value:
                flat.update(group.value[0])
    return flat


def _in_time(frames: list[Dataset], fallback: list[int]) -> Order:
    for tag in _PLACES:
        places = [place for frame in frames if (place := numbers(frame, tag))]
        if places and np.ptp(places, axis=0).max() > 0.1:
            raise InputError(f"holds frames of several slices; {_ONE_SLICE}")
    trigger = next(filter(None, (_column(frames, tag) for tag in _TRIGGERS)), [])
    offsets = [1000 * seconds for seconds in _column(frames, "TemporalPositionTimeOffset")]
    clock = _clock(frames)
    times = [offsets, *([clock, trigger] if _in_real_time(clock, trigger) else [trigger, clock])]
    index = _column(frames, "TemporalPositionIndex") or _column(
        frames, "TemporalPositionIdentifier"
    )
    keys = [key for key in (index, *times) if _distinct(key)]
    if not keys and any(len(set(key)) > 1 for key in (index, trigger, offsets)):
        raise InputError("holds several images for one moment; export one image for each frame")
    order = np.argsort(keys[0]).tolist() if keys else fallback
    return order, first_known(timing_of(np.take(key, order)) for key in times if key and order)


def _in_real_time(clock: list[float], trigger: list[float]) -> bool:
    """Trigger times then keep pace with the clock, but start again with each beat."""
    if not _distinct(clock) or not trigger:
        return False
    order = np.argsort(clock)
    steps, trigger_steps = (np.diff(np.take(key, order)) for key in (clock, trigger))
    return bool((trigger_steps <= 0).any() and np.isclose(steps, trigger_steps, 0.1).mean() > 0.5)


def _distinct(values: list[float]) -> bool:
    return len(set(values)) == len(values) > 1


def _column(frames: list[Dataset], tag: str) -> list[float]:
    """A number for every frame, or none."""
    values = [numbers(frame, tag) for frame in frames]
    return [value[0] for value in values] if all(values) else []


def _clock(frames: list[Dataset]) -> list[float]:
    """When each frame was acquired, in ms from the first; empty if that is not told."""

    def stamps() -> Iterator[list[str]]:
        for tag in _CLOCKS:
            yield [str(frame.get(tag) or "") for frame in frames]
        if all(frame.get("AcquisitionTime") for frame in frames):
            yield [f"{f.get('AcquisitionDate') or 20000101}{f.AcquisitionTime}" for f in frames]

    for texts in filter(all, stamps()):
        with suppress(ValueError, TypeError):
            moments: list[datetime] = [DT(text) for text in texts]
            if len(set(moments)) > 1:
                return [1000 * (moment - moments[0]).total_seconds() for moment in moments]
    return []

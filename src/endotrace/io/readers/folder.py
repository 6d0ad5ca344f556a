"""Folders that hold one numbered image per frame."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.colours import ColourSample
from endotrace.io.readers.formats import bare_name, family_of, read_raster, reading
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey
from endotrace.io.readers.timing import Series, first_known

_NUMBER = re.compile(r"\d+")


def numbered_files(folder: Path) -> dict[int, Path]:
    """The folder's images by their numbers, in order. Hidden and other files are passed over."""
    return _series(folder)[0]


def _series(folder: Path) -> tuple[dict[int, Path], Series]:
    """As `numbered_files`, with the times and notes that DICOM headers give."""
    with reading(folder):
        families = _image_families(folder)
        files = list(families)
        if not files:
            raise InputError("the folder holds no images; list clips in subfolders in a sheet")
        check_size(len(files), 1, 1)
        series = Series()
        if set(families.values()) == {"dicom"}:
            from endotrace.io.readers.dicom_order import series_order

            series = series_order(files)
        numbers = series.numbers or _numbers(files, series.order)
        numbered: dict[int, Path] = {}
        for index in series.order or np.argsort(numbers, kind="stable").tolist():
            if (other := numbered.setdefault(numbers[index], files[index])) != files[index]:
                raise InputError(f"{other.name} and {files[index].name} have the same frame number")
    return numbered, series


def whole_clips(folder: Path) -> list[Path]:
    """The folder's files other than pictures, if any has several frames; else it is one clip."""
    with reading(folder):
        files = [path for path, family in _image_families(folder).items() if family != "pictures"]
    for path in files:
        with suppress(InputError):
            if len(read_raster(path, Request()).frames) > 1:
                return files
    return []


def read_folder(folder: Path, request: Request) -> Raster:
    numbered, series = _series(folder)
    files = list(numbered.values())
    first = read_raster(files[0], request)
    with reading(folder):
        check_size(len(files), *first.frames.shape[1:])
    colours = ColourSample()
    flags: list[str] = []

    def frames() -> Iterator[np.ndarray]:
        for path in files:
            raster = first if path == files[0] else read_raster(path, request)
            if len(raster.frames) > 1:
                raise InputError(f"{path}: is a whole clip, not a frame; list clips in a sheet")
            if what := _difference(raster, first):
                raise InputError(f"{path}: differs from {files[0].name} in {what}")
            if any(segment.layer is not raster.frames for segment in raster.segments):
                raise InputError(f"{path}: has layers; name it in es_mask or ed_mask")
            flags.extend(raster.flags)
            if raster.colours.frames:
                colours.offer(raster.colours.frames[0].view)
            yield raster.frames[0]

    notes = first.notes + series.notes
    if len(set(np.diff(sorted(numbered)))) > 1:
        notes += ("the images' numbers have gaps, so frames may be missing",)
    stack = stack_grey(frames(), len(files))
    return replace(
        first,
        frames=stack,
        timing=first_known([series.timing, first.timing]),
        geometry=replace(first.geometry, index_values=(), volume=False),
        notes=notes,
        flags=tuple(dict.fromkeys(flags)),
        colours=colours,
        segments=tuple(replace(segment, layer=stack) for segment in first.segments),
    )


def _image_families(folder: Path) -> dict[Path, str]:
    visible = (p for p in sorted(folder.iterdir()) if p.is_file() and p.name[0] != ".")
    return {p: family for p in visible if p.name != "DICOMDIR" and (family := family_of(p))}


def _difference(frame: Raster, first: Raster) -> str:
    if frame.frames.shape != first.frames.shape:
        return "size"
    if frame.frames.dtype != first.frames.dtype:
        return "bit depth"
    if (frame.spacing_mm, frame.pixel_aspect) != (first.spacing_mm, first.pixel_aspect):
        return "pixel size"
    if not np.allclose(frame.geometry.origin, first.geometry.origin, atol=0.1):
        return "position; a clip is one slice over time"
    if {(s.name, s.value) for s in frame.segments} != {(s.name, s.value) for s in first.segments}:
        return "its segments"
    return ""


def _numbers(files: list[Path], order: list[int]) -> list[int]:
    """From the names, which need hold none if the files' order is known."""
    try:
        return _name_numbers(files)
    except InputError:
        if not order:
            raise
        return [int(place) + 1 for place in np.argsort(order)]


def _name_numbers(files: list[Path]) -> list[int]:
    """The one number that varies among the names; the last, if none does."""
    names = [bare_name(path).casefold() for path in files]
    for name, path in zip(names, files, strict=True):
        if len(files) > 1 and not _NUMBER.search(name):
            raise InputError(f"{path.name} has no frame number in its name")
        if _NUMBER.split(name) != _NUMBER.split(names[0]):
            raise InputError(
                f"{files[0].name} and {path.name} are not numbered alike; keep one clip per folder"
            )
    fields = list(zip(*(map(int, _NUMBER.findall(name)) for name in names), strict=True)) or [(1,)]
    varying = [field for field in fields if len(set(field)) > 1]
    if len(varying) > 1:
        raise InputError("more than one number varies among the names; keep one clip per folder")
    return list((varying or fields)[-1])

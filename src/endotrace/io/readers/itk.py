"""NRRD and MetaImage, through SimpleITK."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from endotrace.data.geometry import Geometry
from endotrace.errors import InputError
from endotrace.io.readers.calibration import Calibration, calibration, unitless_calibration
from endotrace.io.readers.colours import ColourSample
from endotrace.io.readers.nrrd_header import NrrdHeader
from endotrace.io.readers.raster import Raster, Request, Segment, stack_grey, volume_frames
from endotrace.io.readers.timing import Timing, even_timing, timing_of

_HEADER_BYTES = 1 << 16
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *([^%\r\n]+?)\s*$", re.MULTILINE)


def read(path: Path, request: Request) -> Raster:
    with path.open("rb") as file:
        text = re.split(rb"\n\r?\n", file.read(_HEADER_BYTES), maxsplit=1)[0]
    _check_data_file(path, text)
    reader = _reader(path, is_nrrd=text.startswith(b"NRRD"))
    header = NrrdHeader(text, {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()})
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    # ITK reads the first axis that is not of space as channels: colours, frames or layers.
    segments = header.segments(channels, path.name)
    layered = bool(segments) and channels > 1 and (len(size) > 3 or not header.index_values())
    listed = channels > 1 and not layered and len(size) < 4 and (channels > 4 or header.has_list)
    if layered and not request.labels:
        raise InputError("is a segmentation in several layers, not a clip")
    count = volume_frames((*size, channels) if listed else size, request)
    image = reader.Execute()
    values = SimpleITK.GetArrayViewFromImage(image).reshape(-1, size[1], size[0], channels)
    if listed:
        values = np.moveaxis(values[0], -1, 0)
    is_sequence = listed or (len(size) > 3 and size[2] == 1)
    index, in_ms = _index(reader, header, count) if is_sequence or count == 1 else ([], False)
    order = np.argsort(index, kind="stable") if index else np.arange(count)
    colours = ColourSample()
    layers = [
        stack_grey((layer[frame] for frame in order), count, colours)
        for layer in (np.moveaxis(values, -1, 0) if layered else [values])
    ]
    return Raster(
        layers[0],
        *_calibration(reader, header),
        timing=timing_of(sorted(index)) if in_ms else _timing_along_z(reader, header),
        geometry=replace(
            _geometry(reader),
            index_values=tuple(sorted(index)),
            index_in_ms=in_ms,
            volume=not is_sequence,
        ),
        colours=colours,
        segments=tuple(
            Segment(name, value, layers[layer if layered else 0]) for name, value, layer in segments
        ),
    )


def _reader(path: Path, is_nrrd: bool) -> Any:
    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        if "number of domain axes" not in str(error):
            raise
        raise InputError(
            "its axes do not match its space; give it three axes of the kind domain, "
            "and its frames on the third or on an axis of the kind list"
        ) from None
    return reader


def _index(reader: Any, header: NrrdHeader, count: int) -> tuple[list[float], bool]:
    """Where each frame of a sequence lies along it, and whether that is in milliseconds."""
    values = header.index_values()
    if not values and reader.GetDimension() > 3:
        values = (reader.GetOrigin()[3] + reader.GetSpacing()[3] * np.arange(count)).tolist()
    if len(set(values)) != count:
        return [], False
    unit_ms = header.ms_per_index(values)
    return [value * (unit_ms or 1) for value in values], bool(unit_ms)


def _timing_along_z(reader: Any, header: NrrdHeader) -> Timing:
    if reader.GetDimension() != 3 or reader.GetSize()[2] == 1:
        return Timing()
    return even_timing(reader.GetSpacing()[2] * header.ms_per_index([]))


def _geometry(reader: Any) -> Geometry:
    """Of the first three axes."""
    dimension = reader.GetDimension()
    kept = min(dimension, 3)
    axes = np.reshape(reader.GetDirection(), (dimension, dimension)) * reader.GetSpacing()
    affine = np.eye(4)
    affine[:kept, :kept], affine[:kept, 3] = axes[:kept, :kept], reader.GetOrigin()[:kept]
    return Geometry.from_affine(affine)


def _check_data_file(path: Path, header: bytes) -> None:
    if named := _DATA_FILE.search(header):
        name = named[1].decode(errors="replace")
        if name.split()[0].upper() not in ("LOCAL", "LIST") and not (path.parent / name).exists():
            raise InputError(f"its data file {name} is missing")


def _calibration(reader: Any, header: NrrdHeader) -> Calibration:
    columns, rows = reader.GetSpacing()[:2]
    if units := header.length_units():  # ITK ignores them.
        return calibration(rows, columns, *units[1::-1])
    return unitless_calibration(rows, columns)

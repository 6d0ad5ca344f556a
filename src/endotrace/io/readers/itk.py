"""NRRD and MetaImage, through SimpleITK."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from endotrace.data.geometry import Geometry
from endotrace.errors import InputError
from endotrace.io.readers.calibration import Calibration, calibration, unitless_calibration
from endotrace.io.readers.raster import Raster, Request, stack_grey, volume_frames

_HEADER_BYTES = 1 << 16
_NRRD_UNIT = re.compile(rb'^(?:space )?units: *(?:"" +)?"([^"]+)"', re.MULTILINE)
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *([^%\r\n]+?)\s*$", re.MULTILINE)


def read(path: Path, request: Request) -> Raster:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).partition(b"\n\n")[0]
    _check_data_file(path, header)
    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if header.startswith(b"NRRD") else "MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    # 3D Slicer keeps a sequence's frames on a `list` axis, which ITK reads as channels.
    listed = channels > 4 or (channels > 1 and re.search(rb"\nkinds:.*\b(list|time)\b", header))
    count = volume_frames((*size, channels) if listed else size, request)
    image = reader.Execute()
    values = SimpleITK.GetArrayViewFromImage(image).reshape(-1, size[1], size[0], channels)
    frames = stack_grey(np.moveaxis(values[0], -1, 0) if listed else values, count)
    return Raster(frames, *_calibration(reader, header), geometry=_geometry(reader))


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


def _calibration(reader: Any, header: bytes) -> Calibration:
    columns, rows = reader.GetSpacing()[:2]
    if unit := _NRRD_UNIT.search(header):  # ITK ignores it.
        return calibration(rows, columns, unit[1].decode(errors="replace"))
    return unitless_calibration(rows, columns)

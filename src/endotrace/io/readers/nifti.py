"""NIfTI, through nibabel: ITK reads a truncated file, and NaN, as zeros without a word."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener
from numpy.lib.recfunctions import structured_to_unstructured

from endotrace.data.geometry import RAS_TO_LPS, Geometry
from endotrace.io.readers.calibration import (
    MM_PER_UNIT,
    Calibration,
    calibration,
    frame_time,
    unitless_calibration,
)
from endotrace.io.readers.raster import Raster, Request, stack_grey, volume_frames

UNCALIBRATED = b"pixel size not calibrated"
"""The description of a file whose spacing serves only to line it up with its source."""

_MS_PER_UNIT = {"sec": 1000.0, "msec": 1.0, "usec": 0.001}
_SCANNER = 1


def read(path: Path, request: Request) -> Raster:
    image: Any = nibabel.load(path)
    header, shape = image.header, image.shape
    channels = shape[4] if len(shape) == 5 and shape[4] in (3, 4) else 1
    count = volume_frames(shape[:4] if channels > 1 else shape, request)
    with ImageOpener(str(path)) as stream:
        values = type(image).from_stream(stream.fobj).dataobj.get_unscaled()
        stream.read(1)  # Reaching the end has gzip verify its checksum.
    values = values.reshape((*shape[:2], count, channels), order="F")
    if values.dtype.names:
        values = structured_to_unstructured(values[..., 0])
    frames = stack_grey(values.transpose(2, 1, 0, 3), count)
    slope, intercept = image.dataobj.slope, image.dataobj.inter
    if (slope, intercept) != (1, 0):
        frames = frames.astype(np.float32)
        frames *= slope
        frames += intercept
    geometry = _geometry(header)
    return Raster(frames, *_calibration(header, geometry), _frame_time(header), geometry)


def _geometry(header: Any) -> Geometry:
    """Of a header's two transforms, the one that ITK, and so the viewers, would choose."""
    if header["sform_code"] == _SCANNER or (header["sform_code"] and not header["qform_code"]):
        affine = RAS_TO_LPS @ header.get_sform()
    elif header["qform_code"]:
        affine = RAS_TO_LPS @ header.get_qform()
    else:
        affine = np.diag([*header["pixdim"][1:4], 1.0])
    if not affine[:3, 2].any():
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / np.linalg.norm(normal)
    if not np.isfinite(affine).all() or np.linalg.det(affine) == 0:
        return Geometry()
    affine[:3] *= MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    return Geometry.from_affine(affine)


def _calibration(header: Any, geometry: Geometry) -> Calibration:
    if header["descrip"].item() == UNCALIBRATED:
        return None, "the file is marked as not calibrated"
    unit, time_unit = header.get_xyzt_units()
    steps = header["pixdim"][2:0:-1].astype(float) * MM_PER_UNIT.get(unit, 1.0)
    placed = geometry.spacing[1::-1]
    if not np.allclose(steps, placed, rtol=0.01) and not np.allclose(placed, 1):
        return None, "the file's pixel size contradicts its own affine"
    if unit == "unknown":
        spacing, note = unitless_calibration(*steps)
        return spacing, note or "the file's pixel size has no unit, and was taken to be in mm"
    # ITK stamps mm and seconds on every file, calibrated or not.
    stamped = (unit, time_unit) == ("mm", "sec")
    return unitless_calibration(*steps) if stamped else calibration(*steps)


def _frame_time(header: Any) -> float | None:
    step, unit = float(header["pixdim"][4]), header.get_xyzt_units()[1]
    if header["dim"][0] < 4 or step == 1 or unit not in _MS_PER_UNIT:
        return None
    return frame_time(step * _MS_PER_UNIT[unit])

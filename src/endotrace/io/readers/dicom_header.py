"""Pixel size, frame time and position from a DICOM header."""

from typing import Any

import numpy as np
from pydicom import Dataset, uid

from endotrace.data.geometry import Geometry
from endotrace.io.readers.calibration import Calibration, calibration, frame_time

_TWO_DIMENSIONAL = 1
_CENTIMETRES = 3
_AGREEMENT = 0.02
_SCREEN_CAPTURES = (
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)


def dicom_calibration(header: Dataset) -> Calibration:
    """From the 2-D ultrasound regions and Pixel Spacing, provided that they all agree."""
    regions = [
        region
        for region in header.get("SequenceOfUltrasoundRegions") or []
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
    ]
    sizes: list[list[float]] = []
    for region in regions:
        right, bottom = (region.get(f"RegionLocationMax{corner}") or 0 for corner in ("X1", "Y1"))
        # The corner is inclusive, yet many scanners write the image's size there.
        if right > header.Columns or bottom > header.Rows:
            return None, (
                f"the ultrasound region reaches pixel ({right}, {bottom}) but the image is "
                f"{header.Columns} by {header.Rows}, so it was resized or cropped after calibration"
            )
        if any(region.get(f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY"):
            return None, "the 2-D ultrasound region is not calibrated in cm"
        sizes.append([10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "YX"])
    if len(stated := _numbers(header, "PixelSpacing", "PixelMeasuresSequence")) == 2:
        sizes.append(stated)
    if not sizes:
        return None, "the file has neither a 2-D ultrasound region nor a Pixel Spacing"
    if not np.allclose(sizes, sizes[0], rtol=_AGREEMENT):
        listed = " and ".join(dict.fromkeys(f"{x:.4g} by {y:.4g} mm" for y, x in sizes))
        return None, f"the file states different pixel sizes, {listed}"
    rows, columns = sizes[0]
    aspect = _numbers(header, "PixelAspectRatio")
    if len(aspect) == 2 and not np.isclose(rows * aspect[1], columns * aspect[0], rtol=_AGREEMENT):
        return None, "the file's pixel size contradicts its Pixel Aspect Ratio"
    if not regions and header.get("Modality") == "US" and rows == columns == 1:
        return None, "the file's Pixel Spacing is 1 by 1, which is what programs write for unknown"
    return calibration(rows, columns)


def dicom_frame_time(header: Dataset) -> float | None:
    # The vector's first entry is always 0.
    times = _numbers(header, "FrameTime") or _numbers(header, "FrameTimeVector")[1:]
    times = times or [1000 / rate for rate in _numbers(header, "CineRate") if rate]
    return frame_time(float(np.median(times))) if any(times) else None


def dicom_aspect(header: Dataset) -> float:
    """A pixel's width over its height."""
    aspect = _numbers(header, "PixelAspectRatio")
    return aspect[1] / aspect[0] if len(aspect) == 2 and all(aspect) else 1.0


def dicom_geometry(header: Dataset) -> Geometry:
    """As ITK places the file: it ignores ultrasound regions, and shows such a clip at 1 mm."""
    stated = _numbers(header, "PixelSpacing", "PixelMeasuresSequence")
    if header.get("SOPClassUID") in _SCREEN_CAPTURES and "PixelSpacing" in header:
        stated = []
    rows, columns = stated if len(stated) == 2 and min(stated) > 0 else (1.0, 1.0)
    position = _numbers(header, "ImagePositionPatient", "PlanePositionSequence")
    cosines = _numbers(header, "ImageOrientationPatient", "PlaneOrientationSequence")
    affine = np.eye(4)
    if len(cosines) == 6 and (normal := np.cross(cosines[:3], cosines[3:])).any():
        affine[:3, :3] = np.column_stack([cosines[:3], cosines[3:], normal])
    if len(position) == 3:
        affine[:3, 3] = position
    between = abs(sum(_numbers(header, "SpacingBetweenSlices"))) or 1.0
    return Geometry.from_affine(affine * [columns, rows, between, 1])


def _numbers(header: Dataset, keyword: str, group: str = "") -> list[float]:
    """A tag's values, also from an enhanced file's functional `group`; none if it is malformed."""
    holders: list[Any] = [header]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if group and header.get(groups):
            holders += header[groups][0].get(group) or []
    for holder in holders:
        try:
            values = np.array(holder.get(keyword), float).ravel()
        except ValueError:
            continue
        if np.isfinite(values).all():
            return values.tolist()
    return []

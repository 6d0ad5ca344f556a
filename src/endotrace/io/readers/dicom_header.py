"""Pixel size and position from a DICOM header."""

from typing import Any

import numpy as np
from pydicom import Dataset, uid

from endotrace.data.geometry import Geometry
from endotrace.io.readers.calibration import Calibration, calibration, uncalibrated
from endotrace.io.readers.dicom_regions import corners, picture_regions

_CENTIMETRES = 3
_AGREEMENT = 0.02
_SCREEN_CAPTURES = (
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
_ULTRASOUND = (uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage)


def dicom_calibration(header: Dataset) -> Calibration:
    """From the 2-D ultrasound regions and Pixel Spacing, provided that they all agree."""
    aspect = numbers(header, "PixelAspectRatio")
    aspect = aspect if len(aspect) == 2 and min(aspect) > 0 else []
    size = _pixel_size(header, aspect)
    return uncalibrated(size.note, *aspect) if aspect and not size.spacing_mm else size


def _pixel_size(header: Dataset, aspect: list[float]) -> Calibration:
    pictures = picture_regions(header)
    regions = [
        region
        for region in pictures
        if all(region.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    ]
    sizes: list[list[float]] = []
    for region in regions:
        right, bottom = corners(region)[1]
        # The corner is inclusive, yet many scanners write the image's size there.
        if right > header.Columns or bottom > header.Rows:
            return uncalibrated(
                f"the ultrasound region reaches pixel ({right}, {bottom}) but the image is "
                f"{header.Columns} by {header.Rows}, so it was resized or cropped after calibration"
            )
        sizes.append([10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "YX"])
    if len(stated := numbers(header, "PixelSpacing", "PixelMeasuresSequence")) == 2:
        sizes.append(stated)
    if pictures and not sizes:
        return uncalibrated("the 2-D ultrasound region is not calibrated in cm")
    if not sizes:
        return uncalibrated("the file has neither a 2-D ultrasound region nor a Pixel Spacing")
    rows, columns = sizes[0]
    if not np.allclose(sizes, sizes[0], rtol=_AGREEMENT):
        listed = " and ".join(dict.fromkeys(f"{x:.4g} by {y:.4g} mm" for y, x in sizes))
        alike = all(np.isclose(y * columns, x * rows, rtol=_AGREEMENT) for y, x in sizes)
        shape = (rows, columns) if alike else ()
        return uncalibrated(f"the file states different pixel sizes, {listed}", *shape)
    if aspect and not np.isclose(rows * aspect[1], columns * aspect[0], rtol=_AGREEMENT):
        return uncalibrated("the file's pixel size contradicts its Pixel Aspect Ratio")
    if not regions and header.get("Modality") == "US" and rows == columns == 1:
        return uncalibrated(
            "the file's Pixel Spacing is 1 by 1, which is what programs write for unknown"
        )
    return calibration(rows, columns)


def dicom_geometry(header: Dataset) -> Geometry:
    """As ITK places the file: it ignores ultrasound regions, and shows such a clip at 1 mm."""
    kind = header.get("SOPClassUID")
    stated = numbers(header, "PixelSpacing", "PixelMeasuresSequence")
    position = numbers(header, "ImagePositionPatient", "PlanePositionSequence")
    cosines = numbers(header, "ImageOrientationPatient", "PlaneOrientationSequence")
    between = numbers(header, "SpacingBetweenSlices", "PixelMeasuresSequence")
    if kind in _SCREEN_CAPTURES and "SharedFunctionalGroupsSequence" not in header:
        stated = position = between = []
    elif kind == uid.SecondaryCaptureImageStorage:
        stated = stated or numbers(header, "NominalScannedPixelSpacing")
    elif kind in _ULTRASOUND:
        between = []
    rows, columns = stated if len(stated) == 2 and min(stated) > 0 else (1.0, 1.0)
    affine = np.eye(4)
    if len(cosines) == 6 and (normal := np.cross(cosines[:3], cosines[3:])).any():
        affine[:3, :3] = np.column_stack([cosines[:3], cosines[3:], normal])
    if len(position) == 3:
        affine[:3, 3] = position
    return Geometry.from_affine(affine * [columns, rows, abs(sum(between)) or 1.0, 1])


def numbers(header: Dataset, keyword: str, group: str = "") -> list[float]:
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

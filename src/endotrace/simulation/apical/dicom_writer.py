"""A simulated clip as a scanner would export it: multi-frame ultrasound DICOM."""

import hashlib
from pathlib import Path

from pydicom import Dataset, uid
from pydicom.tag import Tag

from endotrace.atomic import atomic_path
from endotrace.data.geometry import Geometry
from endotrace.data.sequence import Sequence
from endotrace.io.readers.dicom_header import dicom_geometry

_EMPTY = (
    *("PatientBirthDate", "PatientSex", "PatientOrientation", "StudyDate", "StudyTime", "StudyID"),
    *("ReferringPhysicianName", "AccessionNumber", "SeriesNumber"),
)
"""The standard wants these present, and lets them be empty."""
_TWO_DIMENSIONAL = _TISSUE = 1
_CENTIMETRES = 3


def write_dicom(path: Path, sequence: Sequence, study: str) -> Geometry:
    """Write a calibrated uint8 clip, and return where viewers place it. Same clip, same bytes.

    Clips with the same `study` text are filed together.
    """
    header = Dataset()
    for keyword in _EMPTY:
        setattr(header, keyword, None)
    pixels = hashlib.sha256(sequence.frames.tobytes()).hexdigest()
    header.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    header.StudyInstanceUID = uid.generate_uid(entropy_srcs=["endotrace study", study])
    header.SeriesInstanceUID = uid.generate_uid(entropy_srcs=["endotrace series", pixels])
    header.SOPInstanceUID = uid.generate_uid(entropy_srcs=["endotrace clip", pixels])
    header.PatientName, header.PatientID = f"Simulated^{sequence.subject}", sequence.subject
    header.Modality, header.Manufacturer = "US", "endotrace"
    header.SeriesDescription, header.InstanceNumber = f"Simulated {sequence.view}", 1
    header.ImageType = ["DERIVED", "PRIMARY"]
    header.FrameTime, header.FrameIncrementPointer = sequence.frame_time_ms, Tag("FrameTime")
    # Echo software reads the region, and viewers built on ITK read Pixel Spacing.
    header.SequenceOfUltrasoundRegions = [_region(sequence)]
    header.PixelSpacing = list(sequence.spacing)
    header.set_pixel_data(sequence.frames, "MONOCHROME2", 8, generate_instance_uid=False)
    with atomic_path(path) as partial:
        header.save_as(partial, enforce_file_format=True)
    return dicom_geometry(header)


def _region(sequence: Sequence) -> Dataset:
    region, (rows, columns) = Dataset(), sequence.frames.shape[1:]
    region.RegionSpatialFormat, region.RegionDataType = _TWO_DIMENSIONAL, _TISSUE
    region.RegionFlags = region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = columns - 1, rows - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = _CENTIMETRES
    region.PhysicalDeltaY, region.PhysicalDeltaX = (mm / 10 for mm in sequence.spacing)
    return region

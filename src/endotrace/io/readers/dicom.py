"""DICOM images and cine loops. Only the tags that describe pixels are looked at."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels

from endotrace.errors import InputError
from endotrace.io.readers.calibration import with_aspect
from endotrace.io.readers.dicom_header import (
    dicom_aspect,
    dicom_calibration,
    dicom_frame_time,
    dicom_geometry,
)
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey, to_grey

# pydicom would try GDCM first, which can end the whole process on a damaged frame.
_PLUGINS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEG2000: "pylibjpeg",
    uid.JPEG2000Lossless: "pylibjpeg",
    uid.RLELossless: "pydicom",
}


def read(path: Path, request: Request) -> Raster:
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in header or "Columns" not in header:
        raise InputError("holds no DICOM image")
    count = int(header.get("NumberOfFrames") or 1)
    check_size(count, header.Rows, header.Columns)
    frames = _decoded(path, header)
    if header.PhotometricInterpretation == "PALETTE COLOR" and not request.labels:
        greys = _palette_greys(header)
        frames = (greys[frame] for frame in frames)
    elif header.PhotometricInterpretation == "MONOCHROME1" and not request.labels:
        white = -1 if header.PixelRepresentation else 2**header.BitsStored - 1
        frames = (white - frame for frame in frames)
    spacing, note = dicom_calibration(header)
    return Raster(
        stack_grey(frames, count),
        spacing,
        note if spacing else with_aspect(note, dicom_aspect(header)),
        dicom_frame_time(header),
        dicom_geometry(header),
        lossy=header.file_meta.get("TransferSyntaxUID") in (uid.JPEGBaseline8Bit, uid.JPEG2000),
    )


def instance_number(path: Path) -> int | None:
    """The file's place in its series."""
    header = pydicom.dcmread(path, specific_tags=["InstanceNumber"], force=True)
    number = header.get("InstanceNumber")
    return int(number) if isinstance(number, int) else None


def _decoded(path: Path, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    syntax = header.file_meta.get("TransferSyntaxUID")
    if syntax in uid.MPEGTransferSyntaxes:
        raise InputError("holds MPEG video; export it as JPEG or uncompressed DICOM, or as MP4")
    if syntax and not _decodable(syntax):
        name = syntax.name if syntax in uid.AllTransferSyntaxes else "a private or unknown format"
        raise InputError(
            f"its pixels are stored as {name}, which cannot be decoded here; "
            "export it as uncompressed, JPEG, JPEG 2000 or RLE DICOM"
        )
    if syntax not in (None, uid.DeflatedExplicitVRLittleEndian):
        return iter_pixels(path, decoding_plugin=_PLUGINS.get(syntax, ""))
    # These two cannot be read from the disk one frame at a time.
    whole = pydicom.dcmread(path, force=True)
    little_endian = whole.original_encoding[1]
    whole.file_meta.TransferSyntaxUID = (
        uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    )
    return iter_pixels(whole)


def _decodable(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _palette_greys(header: pydicom.Dataset) -> np.ndarray:
    indices = np.arange(2 ** min(header.BitsAllocated, 16), dtype=np.uint16)
    greys = to_grey(apply_color_lut(indices[None], header))[0]
    return (greys >> 8 if greys.max() > 255 else greys).astype(np.uint8)

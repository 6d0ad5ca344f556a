"""DICOM images and cine loops. Only the tags that describe pixels are looked at."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut

from endotrace.errors import InputError
from endotrace.io.readers.colours import ColourSample
from endotrace.io.readers.dicom_header import dicom_calibration, dicom_geometry
from endotrace.io.readers.dicom_order import frame_order
from endotrace.io.readers.dicom_pixels import decoded_frames
from endotrace.io.readers.dicom_regions import mode_flags
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey, to_grey


def read(path: Path, request: Request) -> Raster:
    colours = ColourSample()
    with path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        if "Rows" not in header or "Columns" not in header:
            raise InputError("holds no DICOM image")
        stated = int(header.get("NumberOfFrames") or 1)
        check_size(stated, header.Rows, header.Columns)
        count, pictures = decoded_frames(file, header, stated)
        check_size(count, header.Rows, header.Columns)
        order, timing = frame_order(header, count)
        if header.PhotometricInterpretation == "PALETTE COLOR" and not request.labels:
            pictures = _through_palette(pictures, header, colours)
        elif header.PhotometricInterpretation == "MONOCHROME1" and not request.labels:
            white = -1 if header.PixelRepresentation else 2**header.BitsStored - 1
            pictures = (white - picture for picture in pictures)
        frames = stack_grey(pictures, count, colours)
    return Raster(
        frames if order == sorted(order) else frames[order],
        *dicom_calibration(header),
        timing=timing,
        geometry=dicom_geometry(header),
        notes=(f"the file holds {count} frames, though its header says {stated}",)
        * (count > stated),
        lossy=header.file_meta.get("TransferSyntaxUID") in (uid.JPEGBaseline8Bit, uid.JPEG2000),
        flags=mode_flags(header),
        colours=colours,
    )


def _through_palette(
    pictures: Iterable[np.ndarray], header: pydicom.Dataset, colours: ColourSample
) -> Iterator[np.ndarray]:
    indices = np.arange(2 ** min(header.BitsAllocated, 16), dtype=np.uint16)
    palette = apply_color_lut(indices[None], header)
    greys = to_grey(palette)[0]
    shift = 8 if greys.max() > 255 else 0
    greys, palette = (greys >> shift).astype(np.uint8), (palette[0] >> shift).astype(np.uint8)
    for picture in pictures:
        colours.offer(partial(palette.take, picture, axis=0))
        yield greys[picture]

"""TIFF images and stacks, with ImageJ's and OME's calibration."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from endotrace.data.geometry import Geometry
from endotrace.errors import InputError
from endotrace.io.readers import pictures
from endotrace.io.readers.calibration import (
    Calibration,
    calibration,
    frame_time,
    unitless_calibration,
)
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey

_MM_PER_RESOLUTION_UNIT = {tifffile.RESUNIT.INCH: 25.4, tifffile.RESUNIT.CENTIMETER: 10.0}
_SCREEN_AND_PRINT_DPI = (72, 96, 100, 120, 144, 150, 200, 300, 600)


def read(path: Path, request: Request) -> Raster:
    file: Any
    with tifffile.TiffFile(path) as file:
        first = file.pages.first
        check_size(len(file.pages), first.imagelength, first.imagewidth)
        _check_whole(file)
        pages = [page for page in file.pages if not page.is_reduced]
        calibrated = _calibration(file)
        # A mask's resolution is whatever the paint program wrote.
        geometry = Geometry() if request.labels else _geometry(first)
        interval = (file.imagej_metadata or {}).get("finterval", 0)
        notes: tuple[str, ...] = ()
        stacked = zip(file.series[0].axes, file.series[0].shape, strict=True)
        if sum(size > 1 for axis, size in stacked if axis not in "YXS") > 1:
            raise InputError("has several slices or channels per frame; export one over time")
        if file.is_shaped and len(pages) == 1 and first.axes == "SYX":
            # This is how tifffile stores a stack of three or four frames unless told otherwise.
            frames = stack_grey(first.asarray(), first.samplesperpixel)
            notes = (f"the TIFF's {len(frames)} colour planes were read as frames",)
        elif first.compression in tifffile.TIFF.DECOMPRESSORS:
            frames = stack_grey(_frames(pages, request), len(pages))
        else:  # LZW and JPEG, for which tifffile needs a further package.
            frames = pictures.read(path, request).frames
        lossy = first.compression == tifffile.COMPRESSION.JPEG
    return Raster(frames, *calibrated, frame_time(1000 * interval), geometry, notes, lossy)


def _check_whole(file: Any) -> None:
    """tifffile stops at a broken link between pages, and only logs it."""
    file.filehandle.seek(file.pages.next_page_offset)
    link = file.filehandle.read(file.tiff.offsetsize)
    stated = (file.imagej_metadata or {}).get("images", 0)
    if link != bytes(file.tiff.offsetsize) or stated > len(file.pages):
        raise InputError(f"is cut short: it ends after {len(file.pages)} frames")


def _frames(pages: list[Any], request: Request) -> Iterator[np.ndarray]:
    for page in pages:
        check_size(1, page.imagelength, page.imagewidth)
        frame = page.asarray()
        if page.axes == "SYX":
            frame = np.moveaxis(frame, 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not request.labels:
            frame = (page.colormap.T >> 8).astype(np.uint8)[frame]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not request.labels:
            frame = -frame if frame.dtype.kind == "f" else ~frame
        yield frame


def _calibration(file: Any) -> Calibration:
    page = file.pages.first
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        if pixels is not None and {"PhysicalSizeX", "PhysicalSizeY"} <= pixels.attrib.keys():
            rows, columns = (float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in "YX")
            return calibration(rows, columns, pixels.get("PhysicalSizeXUnit", "µm"))
    if "XResolution" in page.tags and min(page.resolution) > 0:
        if unit := (file.imagej_metadata or {}).get("unit"):
            return calibration(1 / page.resolution[1], 1 / page.resolution[0], unit)
        columns, rows = _geometry(page).spacing[:2]
        by_default = round(25.4 / columns) in _SCREEN_AND_PRINT_DPI
        in_cm = page.resolutionunit == tifffile.RESUNIT.CENTIMETER
        if page.software == "InsightToolkit" or (in_cm and not by_default):
            return unitless_calibration(rows, columns)
    return None, "the TIFF holds no pixel size, or only a screen's or printer's resolution"


def _geometry(page: Any) -> Geometry:
    """Viewers take the resolution at its word, whatever it means."""
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(page.resolutionunit)
    if not unit_mm or "XResolution" not in page.tags or min(page.resolution) <= 0:
        return Geometry(placed=True)
    return Geometry((*(unit_mm / dots for dots in page.resolution), 1.0), placed=True)

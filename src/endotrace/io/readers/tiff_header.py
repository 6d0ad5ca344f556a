"""Pixel size, frame times and channels from a TIFF's tags, and from ImageJ's and OME's metadata."""

from typing import Any
from xml.etree import ElementTree

import tifffile

from endotrace.data.geometry import Geometry
from endotrace.io.readers.calibration import (
    Calibration,
    calibration,
    uncalibrated,
    unitless_calibration,
)
from endotrace.io.readers.timing import MS_PER_UNIT, Timing, even_timing, first_known, timing_of

_MM_PER_RESOLUTION_UNIT = {tifffile.RESUNIT.INCH: 25.4, tifffile.RESUNIT.CENTIMETER: 10.0}
_SCREEN_AND_PRINT_DPI = (72, 96, 100, 120, 144, 150, 200, 300, 600)
_NO_SIZE = "the TIFF holds no pixel size, or only a screen's or printer's resolution"


def tiff_calibration(file: Any) -> Calibration:
    page, pixels = file.pages.first, _ome_pixels(file)
    if {"PhysicalSizeX", "PhysicalSizeY"} <= pixels.attrib.keys():
        rows, columns = (float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in "YX")
        return calibration(rows, columns, *(pixels.get(f"PhysicalSize{a}Unit", "µm") for a in "YX"))
    if not _has_resolution(page):
        return uncalibrated(_NO_SIZE)
    width, height = (1 / dots for dots in page.resolution)
    imagej = file.imagej_metadata or {}
    if unit := imagej.get("unit"):
        # ImageJ takes a screen's resolution for a calibration in inches, and saves it as one.
        if unit != "inch" or round(1 / width) not in _SCREEN_AND_PRINT_DPI:
            return calibration(height, width, str(imagej.get("yunit", unit)), str(unit))
        return uncalibrated(_NO_SIZE, height, width)
    columns, rows = tiff_geometry(page).spacing[:2]
    by_default = round(25.4 / columns) in _SCREEN_AND_PRINT_DPI
    in_cm = page.resolutionunit == tifffile.RESUNIT.CENTIMETER
    if page.software == "InsightToolkit" or (in_cm and not by_default):
        return unitless_calibration(rows, columns)
    return uncalibrated(_NO_SIZE, height, width)


def tiff_geometry(page: Any) -> Geometry:
    """Viewers take the resolution at its word, whatever it means."""
    unit_mm = _MM_PER_RESOLUTION_UNIT.get(page.resolutionunit)
    if not unit_mm or not _has_resolution(page):
        return Geometry(placed=True)
    return Geometry((*(unit_mm / dots for dots in page.resolution), 1.0), placed=True)


def tiff_timing(file: Any, count: int) -> Timing:
    imagej, pixels = file.imagej_metadata or {}, _ome_pixels(file)
    times = {
        int(plane.get("TheT", 0)): _ms(plane.get("DeltaT"), plane.get("DeltaTUnit"))
        for plane in reversed(pixels.findall("{*}Plane"))
    }
    own = [times[frame] for frame in sorted(times)] if len(times) == count else []
    step = _ms(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit"))
    interval = _ms(imagej.get("finterval"), imagej.get("tunit"))
    return first_known([timing_of(own), even_timing(step), even_timing(interval)])


def names_its_channels(file: Any) -> bool:
    """Whether a few planes called channels were meant as such."""
    if imagej := file.imagej_metadata:
        return imagej.get("mode") in ("composite", "color") or "LUTs" in imagej
    channels = _ome_pixels(file).findall("{*}Channel")
    return bool(file.is_shaped) or any({"Name", "Color"} & c.attrib.keys() for c in channels)


def _has_resolution(page: Any) -> bool:
    return "XResolution" in page.tags and "YResolution" in page.tags and min(page.resolution) > 0


def _ome_pixels(file: Any) -> ElementTree.Element:
    """An empty element if the file is not OME."""
    pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels") if file.is_ome else None
    return ElementTree.Element("Pixels") if pixels is None else pixels


def _ms(value: Any, unit: str | None) -> float:
    """Both ImageJ and OME count in seconds unless they say otherwise. 0 if unknown."""
    return float(value or 0) * MS_PER_UNIT.get((unit or "s").lower(), 0)

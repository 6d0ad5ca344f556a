"""What an ultrasound DICOM file says that its picture shows (PS3.3 C.8.5.5 and C.8.5.6)."""

import re
from itertools import combinations

import numpy as np
from pydicom import Dataset

from endotrace.io.readers.raster import COLOUR_DOPPLER, M_MODE, SIDE_BY_SIDE, SPECTRAL_DOPPLER

_TWO_DIMENSIONAL = 1
_FLAG_OF_FORMAT = {2: M_MODE, 3: SPECTRAL_DOPPLER}
_FLAG_OF_DATA = {2: COLOUR_DOPPLER, 3: SPECTRAL_DOPPLER, 4: SPECTRAL_DOPPLER}
_PICTURE_DATA = (None, 0, 1, 2, 15)
"""Unstated, tissue, colour flow and backscatter; the others are traces and bars."""
_MODE_BITS = {COLOUR_DOPPLER: 0x110, SPECTRAL_DOPPLER: 0x00C, M_MODE: 0x022}
_LEAST_SECOND_PICTURE = 0.15


def picture_regions(header: Dataset) -> list[Dataset]:
    """The regions that hold a 2-D scan."""
    return [
        region
        for region in header.get("SequenceOfUltrasoundRegions") or []
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
        and region.get("RegionDataType") in _PICTURE_DATA
    ]


def corners(region: Dataset) -> np.ndarray:
    """((left, top), (right, bottom))."""
    names = (("MinX0", "MinY0"), ("MaxX1", "MaxY1"))
    return np.array([[region.get(f"RegionLocation{name}") or 0 for name in pair] for pair in names])


def mode_flags(header: Dataset) -> tuple[str, ...]:
    flags: list[str | None] = []
    for region in header.get("SequenceOfUltrasoundRegions") or []:
        flags.append(_FLAG_OF_FORMAT.get(region.get("RegionSpatialFormat")))
        flags.append(_FLAG_OF_DATA.get(region.get("RegionDataType")))
    if any(_apart(*pair) for pair in combinations(map(corners, picture_regions(header)), 2)):
        flags.append(SIDE_BY_SIDE)
    # Image Type's fourth value is a bit map of the modes, in four hexadecimal digits.
    modes = "".join(list(header.get("ImageType") or [])[3:4])
    if header.get("Modality") == "US" and re.fullmatch("0[0-9A-Fa-f]{3}", modes):
        flags += [flag for flag, bits in _MODE_BITS.items() if int(modes, 16) & bits]
    return tuple(dict.fromkeys(filter(None, flags)))


def _apart(first: np.ndarray, second: np.ndarray) -> bool:
    """Two pictures, and not a colour box on its picture or a thumbnail beside it."""
    smaller, larger = sorted(np.prod(box[1] - box[0]) for box in (first, second))
    shared = np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])
    overlap = np.prod(np.maximum(shared, 0))
    return bool(smaller > _LEAST_SECOND_PICTURE * larger and overlap < smaller / 2)

"""Choosing a file's reader, and turning whatever goes wrong into one line."""

import importlib
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from endotrace.errors import InputError
from endotrace.io.readers.raster import Raster, Request

# Each family is a module of this package, imported on first use, with `read(path, request)`.
_FAMILIES = {
    "dicom": ("DICOM", ".dcm .dicom .ima"),
    "nifti": ("NIfTI", ".nii .nii.gz"),
    "itk": ("NRRD or MetaImage", ".nrrd .seg.nrrd .seq.nrrd .nhdr .mha .mhd"),
    "video": ("video", ".avi .mp4 .m4v .mov .mkv .webm .wmv"),
    "tiff": ("TIFF", ".tif .tiff .ome.tif .ome.tiff"),
    "pictures": ("a picture", ".png .jpg .jpeg .bmp .gif .pgm .ppm .jp2"),
    "arrays": ("an array file", ".npy .npz .mat .h5 .hdf5 .hdf"),
}
_FAMILY_OF = {suffix: name for name, (_, known) in _FAMILIES.items() for suffix in known.split()}
_DICOM_PREAMBLE = 128
_STDERR = 2


def known_suffix(path: Path) -> str:
    """The longest extension of a supported format that the name ends in, in lower case."""
    return max((s for s in _FAMILY_OF if path.name.lower().endswith(s)), key=len, default="")


def bare_name(path: Path) -> str:
    """The name without its extensions. Other dots stay: `1.2.840.7` is a whole name."""
    return path.name[: len(path.name) - len(known_suffix(path))]


def family_of(path: Path) -> str | None:
    """By extension; scanners often give DICOM files none, so those are known by their mark."""
    if suffix := known_suffix(path):
        return _FAMILY_OF[suffix]
    with path.open("rb") as file:
        file.seek(_DICOM_PREAMBLE)
        return "dicom" if file.read(4) == b"DICM" else None


def read_raster(path: Path, request: Request) -> Raster:
    """The grey frames of one file, in any supported format."""
    with reading(path):
        if path.stat().st_size == 0:
            raise InputError("is empty")
        family = family_of(path)
    if family is None:
        raise InputError(
            f"{path}: not a supported format (DICOM, NIfTI, NRRD, MetaImage, AVI, MP4, TIFF, PNG, "
            "JPEG, MATLAB, NumPy or HDF5)"
        )
    reader = importlib.import_module(f"{__package__}.{family}")
    with reading(path, _FAMILIES[family][0]):
        raster: Raster = reader.read(path, request)
    return raster


@contextmanager
def reading(path: Path, kind: str = "an image") -> Iterator[None]:
    """Name the file in any error. Libraries' own words are withheld: they can quote a header."""
    try:
        with warnings.catch_warnings(action="ignore"), _muted_stderr():
            yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: too large for this computer's memory") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be opened').lower()}") from None
    except Exception:
        raise InputError(
            f"{path}: cannot be read as {kind}; it is damaged, cut short or in another format"
        ) from None


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """ITK, libtiff and GDCM print their complaints from C, out of Python's reach."""
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)

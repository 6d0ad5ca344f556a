"""NumPy, MATLAB and HDF5 files: bare arrays, which say nothing of their axes or spacing."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.axis_order import ordered_raster, resolve_order
from endotrace.io.readers.raster import Raster, Request

Shapes = dict[str, tuple[int, ...]]

_LEAST_SIDE = 8
_CLIP_NAMES = {"cine", "clip", "data", "frames", "image", "images", "img", "sequence", "video"}
_MASK_NAMES = {"gt", "label", "labels", "mask", "masks", "seg", "segmentation", "tracing"}


def read(path: Path, request: Request) -> Raster:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _read_npy(path, request)
    if suffix == ".npz":
        return _read_npz(path, request)
    import h5py

    return _read_hdf5(path, request) if h5py.is_hdf5(path) else _read_matlab(path, request)


def _read_npy(path: Path, request: Request) -> Raster:
    with path.open("rb") as file:
        order = resolve_order(_npy_shape(file), request, matlab=False)
    return ordered_raster(np.load(path, mmap_mode="r", allow_pickle=False), order, request)


def _read_npz(path: Path, request: Request) -> Raster:
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                shapes[member.removesuffix(".npy")] = _npy_shape(file, alone=False)
    name = _choose(shapes, request)
    order = resolve_order(shapes[name], request, matlab=False)
    with np.load(path, allow_pickle=False) as arrays:
        return ordered_raster(arrays[name], order, request)


def _npy_shape(file: IO[bytes], alone: bool = True) -> tuple[int, ...]:
    npy = np.lib.format
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    if dtype.hasobject and alone:
        raise InputError("holds pickled Python objects, which are never loaded; save a plain array")
    return () if dtype.hasobject else shape


def _read_matlab(path: Path, request: Request) -> Raster:
    from scipy.io import loadmat, whosmat

    listed = whosmat(path, appendmat=False)
    shapes = {name: shape for name, shape, kind in listed if kind not in ("cell", "char", "struct")}
    structs = [name for name, shape, kind in listed if kind == "struct" and shape == (1, 1)]
    loaded = loadmat(path, appendmat=False, variable_names=structs) if structs else {}
    fields = {key: array for name in structs for key, array in _fields(name, loaded[name])}
    shapes |= {key: array.shape for key, array in fields.items()}
    name = _choose(shapes, request)
    order = resolve_order(shapes[name], request, matlab=True)
    arrays = fields if name in fields else loadmat(path, appendmat=False, variable_names=[name])
    return ordered_raster(arrays[name], order, request)


def _fields(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays within a MATLAB struct, named as in HDF5: `scan/frames`."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind in "buif":
        yield name, value
    elif value.size == 1:
        for field in value.dtype.names or ():
            yield from _fields(f"{name}/{field}", value[field].item())


def _read_hdf5(path: Path, request: Request) -> Raster:
    import h5py

    shapes: Shapes = {}

    def note(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and not name.startswith("#"):
            shapes[name] = node.shape or ()

    with h5py.File(path, "r") as file:
        file.visititems(note)
        dataset = file[_choose(shapes, request)]
        # MATLAB 7.3 is HDF5 with every array's axes reversed.
        matlab = "MATLAB_class" in dataset.attrs or path.suffix.lower() == ".mat"
        order = resolve_order(dataset.shape[:: -1 if matlab else 1], request, matlab=matlab)
        return ordered_raster(dataset[()].T if matlab else dataset[()], order, request)


def _choose(shapes: Shapes, request: Request) -> str:
    """The array asked for, or the only image, or the only one named like a clip or a mask."""
    images = [name for name, shape in shapes.items() if sum(n >= _LEAST_SIDE for n in shape) > 1]
    listed = ", ".join(images[:10]) or "none"
    if request.variable:
        for name in (request.variable.lstrip("/"), request.variable.replace(".", "/")):
            if name in images:
                return name
        raise InputError(f"has no image array {request.variable!r}; it has {listed}")
    if not images:
        raise InputError(
            "holds no numeric array that could be an image; cell and struct arrays are not read"
        )
    usual = _MASK_NAMES if request.labels else _CLIP_NAMES
    named = [name for name in images if name.rpartition("/")[2].lower() in usual]
    for candidates in (images, named):
        if len(candidates) == 1:
            return candidates[0]
    column = "mask_variable" if request.labels else "image_variable"
    raise InputError(f"holds several arrays ({listed}); name one in a sheet's {column} column")

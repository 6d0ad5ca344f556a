"""Writing arrays as NIfTI in a sequence's geometry."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from endotrace.atomic import atomic_path
from endotrace.data.geometry import Geometry
from endotrace.data.sequence import Sequence


def write_nifti(path: Path | str, array: np.ndarray, sequence: Sequence) -> None:
    import SimpleITK as sitk

    geometry = sequence.geometry
    if geometry == Geometry():
        geometry = Geometry((*sequence.spacing[::-1], 1.0))
    image = sitk.GetImageFromArray(array.astype(np.uint8) if array.dtype == bool else array, False)
    image.SetSpacing(geometry.spacing)
    image.SetOrigin(geometry.origin)
    image.SetDirection(geometry.direction)
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(image, f"{folder}/a.nii")
        data = bytearray(Path(folder, "a.nii").read_bytes())
    data[123] = 2 if sequence.spacing_mm else 0
    with atomic_path(path) as partial:
        partial.write_bytes(gzip.compress(data, 1, mtime=0) if partial.suffix == ".gz" else data)

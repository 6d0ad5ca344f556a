"""Copies of the masks and contours as endotrace wrote them, which tell what a person changed."""

from pathlib import Path

import numpy as np

RECORDS = ".endotrace"
WRITTEN = Path(RECORDS, "written")
MASK_ENDING, CONTOURS_ENDING = ".nii.gz", "_contours.csv"
CORRECTION_ENDINGS = (
    *(".nii", ".nrrd", ".seg.nrrd", ".nii.nrrd", ".nii.seg.nrrd", ".nii.gz.seg.nrrd"),
    *("-label.nrrd", ".mha", ".mhd", ".tif", ".tiff", ".npy", ".npz"),
)
"""After its id, the names under which a viewer saves a mask beside ours."""


def as_written(path: Path) -> Path | None:
    """The untouched copy of the output that `path` is, or is a correction of."""
    for ending in (CONTOURS_ENDING, MASK_ENDING, *CORRECTION_ENDINGS):
        own = CONTOURS_ENDING if ending == CONTOURS_ENDING else MASK_ENDING
        copy = path.parent / WRITTEN / (path.name.removesuffix(ending) + own)
        if path.name.endswith(ending) and copy.is_file():
            return copy
    return None


def changed_frames(labels: np.ndarray, written: np.ndarray) -> list[int]:
    pairs = enumerate(zip(labels, written, strict=True))
    return [frame for frame, (now, then) in pairs if not np.array_equal(now, then)]

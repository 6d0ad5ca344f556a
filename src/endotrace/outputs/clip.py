"""The files written for one segmented clip."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measuring import measure_clip
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.io.names import checked_id
from endotrace.io.nifti_writer import write_nifti
from endotrace.io.own_outputs import CONTOURS_ENDING, MASK_ENDING
from endotrace.outputs.contours import write_contours

TABLE, SUBJECTS = "measurements.csv", "subjects.csv"


class ClipFiles(NamedTuple):
    """No ending is the end of another, so different ids never share a name."""

    mask: Path
    contours: Path
    movie: Path


def clip_files(folder: Path | str, clip_id: str) -> ClipFiles:
    endings = (MASK_ENDING, CONTOURS_ENDING, "_overlay.mp4")
    return ClipFiles(*(Path(folder, checked_id(clip_id) + ending) for ending in endings))


def write_clip_outputs(
    folder: Path | str,
    sequence: Sequence,
    segmentation: Segmentation,
    *,
    movie: bool,
    keep: Container[Path] = (),
    measurement: ClipMeasurement | None = None,
) -> None:
    """Write the mask, the contours and perhaps the movie, each whole or not at all."""
    files = clip_files(folder, sequence.id)
    if files.contours not in keep:
        write_contours(files.contours, segmentation)
    if movie:
        from endotrace.outputs.movie import write_movie

        shown = measurement or measure_clip(sequence, segmentation)
        write_movie(files.movie, sequence, segmentation, shown)
    if files.mask not in keep:
        write_nifti(files.mask, segmentation.labels, sequence)

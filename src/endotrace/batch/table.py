"""What an output folder's table lists besides the clips that were just measured."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from endotrace.batch.failures import Failure
from endotrace.batch.folder import finished_clips
from endotrace.batch.receipts import checksum, path_digest
from endotrace.clinical.measuring import ClipMeasurement
from endotrace.io.row import Row

_STALE = "its mask has changed since it was measured: segment it again"


def other_clips(
    folder: Path, ids: set[str], recipe: str, sheet: Path | None
) -> tuple[list[ClipMeasurement], int]:
    """Those that earlier runs left, and how many more do not belong in one table with `ids`."""
    listed, left_out = [], 0
    for outputs, receipt in finished_clips(folder):
        if outputs.id in ids:
            continue
        clip = receipt.measurement
        if receipt.recipe != recipe or (sheet and path_digest(sheet) in receipt.sources):
            left_out += 1
        elif receipt.measured_mask == checksum(outputs.files.mask):
            listed.append(clip)
        else:
            listed.append(replace(clip, notes=(_STALE, *clip.notes)))
    return listed, left_out


def failed_clip(row: Row, failure: Failure, folder: Path) -> ClipMeasurement:
    """Its note has the cause alone, since the names of folders and files may be a patient's."""
    paths = "|".join(re.escape(str(path)) for path in (row.image, folder))
    cause = re.sub(rf"^(?:{paths})(?:[/\\].*?)?: ", "", failure.message)
    cause = cause.replace(str(row.image), "the clip")
    for frame in sorted(row.image.glob("*"), key=lambda path: -len(path.name)):
        cause = re.sub(rf"(?<!\w){re.escape(frame.name)}(?!\w)", "an image", cause)
    nothing = np.empty(0)
    return ClipMeasurement(
        *(row.id, row.subject, row.view, "", nothing, nothing, nothing, ()),
        flags=("failed",),
        notes=(cause,),
        columns=row.extra,
    )

"""What an output folder's table lists besides the clips that were just measured."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from endotrace.batch.failures import Failure
from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import measurement_table
from endotrace.io.row import Row
from endotrace.outputs.clip import TABLE
from endotrace.outputs.folder import ASIDE, ClipOutputs, finished_clips
from endotrace.outputs.receipts import Receipt, path_digest
from endotrace.outputs.table import write_csv

_STALE = "its mask has changed since it was measured: segment it again"


def other_clips(
    folder: Path, listed: set[str], recipe: str, sheet: Path | None, in_sheet: set[str]
) -> tuple[list[ClipMeasurement], int]:
    """Those that earlier runs left besides the `listed`, and how many more do not belong here."""
    clips, left_out = [], 0
    for outputs, receipt in finished_clips(folder, listed):
        clip = receipt.measurement
        dropped = sheet and path_digest(sheet) in receipt.sources and clip.id not in in_sheet
        stays = clip.id in in_sheet or outputs.is_edited(receipt) or receipt.has_model_of(recipe)
        if dropped or not stays:
            left_out += 1
        elif outputs.users_files(receipt).items() <= receipt.seen.items():
            clips.append(clip)
        else:
            clips.append(replace(clip, notes=(_STALE, *clip.notes)))
    return clips, left_out


def archived(outputs: ClipOutputs, receipt: Receipt) -> Path | None:
    """Copy the results of a clip whose id now names other pixels, and return where to.

    A corrected one is not replaced in any case.
    """
    if outputs.is_edited(receipt):
        return None
    outputs.bring_back()
    folder = outputs.folder / ASIDE / f"{outputs.id}-{receipt.pixels[:8]}"
    write_csv(measurement_table([receipt.measurement]), folder / TABLE)
    for path in filter(Path.exists, outputs.files):
        shutil.copyfile(path, folder / path.name)
    return folder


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
        status="failed",
        notes=(cause,),
        columns=row.extra,
    )

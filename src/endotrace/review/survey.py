"""What earlier runs left in the output folder, as far as that shows without opening a clip."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from endotrace.batch.segmenting import Done
from endotrace.errors import InputError
from endotrace.outputs.folder import ClipOutputs
from endotrace.review.accepted import has_tracing, tracing_lags


@dataclass(frozen=True)
class Found:
    result: Done | None
    owed: bool
    """Whether the clip's outputs or its accepted tracing lag behind its edits."""


def survey(folder: Path, ids: Iterable[str]) -> list[Found]:
    return [_found(ClipOutputs(folder, name)) for name in ids]


def _found(outputs: ClipOutputs) -> Found:
    try:
        edits, receipt = outputs.edits(), outputs.receipt()
        owed = (edits.status == "accepted") != has_tracing(outputs) or tracing_lags(outputs)
    except (InputError, OSError):
        return Found(None, owed=True)  # Its own turn will give the cause.
    owed |= edits.model_dump_json(exclude_defaults=True) != ((receipt and receipt.edits) or "{}")
    return Found(Done(receipt.measurement, True, None, ()) if receipt else None, owed)

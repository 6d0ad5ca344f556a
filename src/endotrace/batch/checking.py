"""What only opening a sheet's clips and tracings can reveal."""

from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from endotrace.batch.failures import explain
from endotrace.data.loading import load_sequence, load_tracing
from endotrace.data.row import Row
from endotrace.data.sequence import Sequence, Tracing
from endotrace.plots.contact_sheet import clip_card


@dataclass(frozen=True)
class Finding:
    card: Image.Image | None
    """For the contact sheet; None where the clip cannot be read."""
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()


def check_row(row: Row) -> Finding:
    try:
        sequence = load_sequence(row)
    except Exception as error:
        return Finding(None, (explain(error, row.image),))
    try:
        tracing = load_tracing(row, sequence) if row.traced else None
    except Exception as error:
        problem = explain(error, row.mask_files[0])
        return Finding(clip_card(sequence, None), (problem,), sequence.notes)
    problems = tuple(_tracing_problems(sequence, tracing)) if tracing else ()
    return Finding(clip_card(sequence, tracing), problems, sequence.notes)


def _tracing_problems(sequence: Sequence, tracing: Tracing) -> Iterator[str]:
    if sequence.es_frame is not None and sequence.ed_frame is not None:
        es, ed = ((tracing.labels[f] == 1).sum() for f in (sequence.es_frame, sequence.ed_frame))
        if es > ed > 0:
            yield "the cavity is larger at es_frame than at ed_frame; are they swapped?"

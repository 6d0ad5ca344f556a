"""What opening a sheet's clips and tracings reveals, and what the commands will do with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from PIL import Image

from endotrace.batch.failures import explain
from endotrace.errors import InputError
from endotrace.io.columns import known_column
from endotrace.io.loading import load_sequence, load_tracing
from endotrace.io.row import Row
from endotrace.io.sheet import Sheet
from endotrace.io.tracing_review import Objection, Traced, objections, summarised
from endotrace.io.training_checks import rows_by_view, tracing_faults
from endotrace.methods.serving import serving_view
from endotrace.plots.contact_sheet import clip_card


@dataclass(frozen=True)
class Finding:
    card: Image.Image | None
    """For the contact sheet; None where the clip cannot be read."""
    problems: tuple[str, ...]
    notes: tuple[str, ...] = ()
    traced: Traced | None = None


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
    problems = tuple(tracing_faults(sequence, tracing)) if tracing else ()
    traced = summarised(sequence, tracing) if tracing and not problems else None
    return Finding(clip_card(sequence, tracing), problems, sequence.notes, traced)


def review(sheet: Sheet, traced: Mapping[str, Traced]) -> Iterator[tuple[Row, Objection]]:
    """Training rows are judged among themselves, as `train` does, and the rest among all."""
    training = {row.id for row in sheet.training_rows}
    for rows in rows_by_view(sheet.rows).values():
        by_id = {row.id: row for row in rows if row.id in traced}
        found = [
            *objections([traced[name] for name in by_id if name in training]),
            *(o for o in objections([traced[name] for name in by_id]) if o.id not in training),
        ]
        yield from ((by_id[objection.id], objection) for objection in found)


def forecast(sheet: Sheet) -> Iterator[str]:
    """What `train` and `segment` will make of the sheet's rows."""
    trained = rows_by_view(sheet.training_rows)
    for verb, views in (("train on", trained), ("segment", rows_by_view(sheet.test_rows))):
        counts = [f"{len(rows)} ({view or 'no view'})" for view, rows in views.items()]
        yield f"Rows to {verb}: {', '.join(counts) or 'none'}"
    extra = (name for row in sheet.rows for name in row.extra if not known_column(name))
    if carried := dict.fromkeys(extra):
        yield f"Columns carried to the tables, and otherwise unused: {', '.join(carried)}"
    for first, *others in rows_by_view(sheet.test_rows).values() if trained else ():
        try:
            serving_view(first.view, trained, first.id + f" and {len(others)} more" * bool(others))
        except InputError as error:
            yield f"note: this sheet's model will not segment {error}"

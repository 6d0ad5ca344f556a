"""What the worker process does."""

import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path

from endotrace import api
from endotrace.batch.failures import Failure, explain, naming
from endotrace.batch.segmenting import Done
from endotrace.errors import InputError
from endotrace.io.row import Row
from endotrace.methods.model_file import save_model
from endotrace.outputs.folder import ClipOutputs
from endotrace.outputs.receipts import VERSION
from endotrace.review import accepted
from endotrace.review.study import ReviewBatch, needs_its_model, next_model_file

Result = Done | Failure | None
"""None for a clip that has no outputs, since neither a model nor a person has traced it."""


def refresh(batch: ReviewBatch, row: Row) -> Result:
    """Bring one clip's outputs, and its accepted tracing, up to date."""
    outputs = ClipOutputs(batch.folder, row.id)
    try:
        receipt = outputs.checked_receipt()
    except InputError as error:
        return Failure(str(error), earlier_stands=True)
    try:
        edits = outputs.edits()
        if not batch.serving(edits.view or row.view):
            if receipt and receipt.version < VERSION:
                return Failure(needs_its_model(outputs), earlier_stands=True)
            if not (receipt or edits.traces or edits.status):
                batch.load(row)
                return None
        result, receipt = batch.attempt(row), outputs.receipt()
        stands = isinstance(result, Failure) and result.earlier_stands
        if receipt and isinstance(result, Done) and result.measurement.status == "accepted":
            accepted.write_tracing(outputs, row, batch.load(row), receipt)
        elif not (stands and edits.status == "accepted"):
            accepted.withdraw_tracing(outputs)
        return result
    except Exception as error:
        accepted.withdraw_tracing(outputs)
        return Failure(explain(error, row.image))


def write_tables(batch: ReviewBatch, rows: Sequence[Row], results: Sequence[Result]) -> list[str]:
    """And the subjects' pages. Return what there is to say of the user's own files."""
    if not batch.models:
        # With no model of its own, the folder's other clips belong if they match these.
        receipts = (ClipOutputs(batch.folder, row.id).receipt() for row in rows)
        batch = replace(batch, recipe=next((r.recipe for r in receipts if r), batch.recipe))
    finished = batch.finish(rows, [own or Failure("", earlier_stands=True) for own in results])
    if finished.page_failures:
        raise InputError(finished.page_failures[0].message)
    return finished.kept


def train(folder: Path, method: str, announce: Callable[[str], None]) -> tuple[Path, list[str]]:
    """The new model's file, and the doubts that training had about the tracings."""
    logger, warnings = logging.getLogger("endotrace"), BufferingHandler(sys.maxsize)
    logger.addHandler(warnings)
    try:
        model = api.train(folder / accepted.SHEET, method, announce=announce)
    finally:
        logger.removeHandler(warnings)
    file = next_model_file(folder)
    with naming(file):
        save_model(model, file)
    return file, [record.getMessage().removeprefix("warning: ") for record in warnings.buffer]

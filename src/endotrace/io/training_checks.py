"""What training demands of its rows and tracings, for `check` and `train` alike."""

from collections.abc import Iterator

import numpy as np

from endotrace.data.sequence import CAVITY, Sequence, Tracing
from endotrace.io.row import Row
from endotrace.io.sheet import Problem, Sheet


def rows_by_view(rows: tuple[Row, ...]) -> dict[str, list[Row]]:
    return {
        view: [row for row in rows if row.view == view]
        for view in dict.fromkeys(row.view for row in rows)
    }


def training_problems(sheet: Sheet) -> Iterator[Problem]:
    """Why the sheet cannot be trained on, as far as that shows without opening a file."""
    if not sheet.training_rows:
        traced = any(row.traced for row in sheet.rows)
        untraced = "no row is traced; `endotrace review` lets you trace them in the browser"
        yield Problem(sheet.path, "no row is marked train" if traced else untraced)
    views = rows_by_view(sheet.training_rows)
    for view, (first, *others) in views.items():
        if all(row.subject == first.subject for row in others):
            among = f" with the view {view}" if view else " with an empty view"
            message = (
                f"is the only subject to train on{among if len(views) > 1 else ''}; "
                "each view gets its own model, which needs at least 2"
            )
            yield Problem(sheet.path, message, first.line, first.id)
        if odd := next((row for row in others if _names(row) != _names(first)), None):
            message = (
                f"traces {_names(odd)}, but row {first.line} traces {_names(first)}; "
                "give every training row the same structures, in one order"
            )
            yield Problem(sheet.path, message, odd.line, odd.id)


def tracing_faults(sequence: Sequence, tracing: Tracing) -> Iterator[str]:
    if len(tracing.traced_frames) == 0:
        yield "its tracing has no cavity in any frame"
    if sequence.es_frame is not None and sequence.ed_frame is not None:
        frames = [sequence.es_frame, sequence.ed_frame]
        es, ed = np.count_nonzero(tracing.labels[frames] == 1, axis=(1, 2))
        if es > ed > 0:
            yield "the cavity is larger at es_frame than at ed_frame; are they swapped?"


def _names(row: Row) -> str:
    return ", ".join([CAVITY, *(name for name, _ in row.structures)])

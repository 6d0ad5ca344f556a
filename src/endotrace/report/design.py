"""What was run on what, in words. No file is named, since a path may name a patient."""

from collections.abc import Iterable
from dataclasses import dataclass

from endotrace.experiment.plan import Plan
from endotrace.experiment.results import Results
from endotrace.io.row import Row
from endotrace.report.definitions import definitions_of, listed_changes


@dataclass(frozen=True)
class Design:
    data: str
    split: str
    definitions: dict[str, str]
    """By name."""
    changes: str = ""
    """To the default settings, for every method."""
    columns: tuple[str, ...] = ("view",)
    """Those of the sheet that may be shown."""


def design_of(plan: Plan, results: Results) -> Design:
    return Design(
        data=_data(plan),
        split=_split(plan),
        definitions=definitions_of(plan, results.compared),
        changes=listed_changes(plan.config.common_changes()),
        columns=tuple(results.report_columns),
    )


def _data(plan: Plan) -> str:
    rows = plan.cohort.rows
    source = "A sample sheet" if plan.config.samples else "The built-in cohort"
    views = sorted({row.view for row in rows} - {""})
    seen = f" (view{'s' * (len(views) > 1)} {', '.join(views)})" if views else ""
    untraced = sum(not row.traced for row in rows)
    unscored = f", {untraced} untraced and so not scored" if untraced else ""
    return f"{source}: {len(rows)} sequences of {_subjects(rows)} subjects{seen}{unscored}."


def _split(plan: Plan) -> str:
    config = plan.config
    most = config.common_changes().get("training.subjects") or len(plan.cohort.rows)
    training = _span(min(_subjects(fold.training), most) for fold in plan.folds)
    test = _span(_subjects(row for row in fold.test if row.traced) for fold in plan.folds)
    sizes = f"on {training} subjects and tested on {test} other{'s' * (test != '1')}"
    if config.split == "sheet":
        stated = any(row.split == "train" for row in plan.cohort.rows)
        text = f"Trained {sizes}, split {'as the sheet says' if stated else 'at random'}."
    else:
        kind = f"{config.folds}-fold" if config.split == "k-fold" else "Leave-one-out"
        text = f"{kind} cross-validation by subject: each fold trained {sizes}."
    if config.repeats > 1:
        text += f" The subjects were then drawn anew, for {config.repeats} repeats in all."
    return text


def _subjects(rows: Iterable[Row]) -> int:
    return len({row.subject for row in rows})


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(set(counts))
    return f"{ordered[0]} to {ordered[-1]}" if len(ordered) > 1 else str(ordered[0])

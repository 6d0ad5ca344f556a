"""The table of H(D|C) along each trained path."""

import pandas as pd

from endotrace.data import store
from endotrace.experiment.outcome import Outcome
from endotrace.methods.excerpt.recipe import CORRECTIVE_PATH
from endotrace.path.learning import LearnedPath, Step

COLUMNS = ["method", "repeat", "fold", "view", "stage", "target", "complexity_nats"]


def with_corrective_stages(outcomes: dict[str, list[Outcome]]) -> dict[str, list[Outcome]]:
    return {
        method: results
        for method, results in outcomes.items()
        if results and results[0].model.settings.corrective.stages
    }


def steps_of(outcome: Outcome) -> list[Step]:
    return store.load(LearnedPath, outcome.model.part_files[CORRECTIVE_PATH]).steps


def target_name(step: Step) -> str:
    return "true labels" if step.capacity is None else f"{step.capacity} stumps"


def complexity_table(outcomes: dict[str, list[Outcome]], _metrics: object = None) -> pd.DataFrame:
    """One row for each stage of each trained model; no rows if no method has corrective stages."""
    rows = []
    for method, results in with_corrective_stages(outcomes).items():
        by_model = {(o.fold, o.model.part_files[CORRECTIVE_PATH]): o for o in results}
        for outcome in by_model.values():
            model = (method, outcome.repeat, outcome.fold, outcome.columns.get("view", ""))
            rows += [
                (*model, stage, target_name(step), step.complexity)
                for stage, step in enumerate(steps_of(outcome), start=1)
            ]
    return pd.DataFrame(rows, columns=COLUMNS)

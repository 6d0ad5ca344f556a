"""The table of H(D|C) along each trained path."""

import pandas as pd

from endotrace.corrective.learning import LearnedPath, Step
from endotrace.experiment.outcome import Outcome, Outcomes
from endotrace.io import store
from endotrace.methods.corrective.recipe import CORRECTIVE_PATH

COLUMNS = ["method", "repeat", "fold", "view", "stage", "target", "complexity_nats"]


def with_corrective_stages(outcomes: Outcomes) -> dict[str, list[Outcome]]:
    return {
        method: results
        for method, results in outcomes.items()
        if results and results[0].model.settings.corrective.stages
    }


def steps_of(outcome: Outcome) -> list[Step]:
    return store.load(LearnedPath, outcome.model.part_files[CORRECTIVE_PATH]).steps


def target_name(step: Step) -> str:
    return "true labels" if step.capacity is None else f"{step.capacity} stumps"


def complexity_table(outcomes: Outcomes) -> pd.DataFrame:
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

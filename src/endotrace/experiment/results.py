"""Which plainly named results a run makes, and the key that each should have."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from endotrace.errors import InputError
from endotrace.evaluation.metrics import METRIC_COLUMNS, RUN_COLUMNS
from endotrace.experiment.keys import key_in, key_of
from endotrace.experiment.outcome import Outcomes
from endotrace.experiment.plan import Plan
from endotrace.experiment.records import (
    PLACES,
    Result,
)
from endotrace.io.fingerprint import fingerprint
from endotrace.methods.catalogue import used_settings
from endotrace.settings.method import DEFAULT_METHOD

_FIGURES = [f"figure{number}" for number in range(1, 8)]
_CLAIMED = ("paper", "as-printed", "homogeneous", "homogeneous-free")
_OWN_GROUPS = ("id", "subject", "fold", "repeat", "frame", "flags", "converged")


class Results:
    def __init__(self, plan: Plan, captions: Path) -> None:
        self._plan, config = plan, plan.config
        self._planned: dict[str, Result] = {}
        self.outcomes: dict[str, Outcomes] = {}
        """What each result is made from, by its name."""
        self.exported = list(dict.fromkeys([*config.methods, *config.variants]))
        self.compared = self.exported or list(plan.methods)
        self.featured = DEFAULT_METHOD if DEFAULT_METHOD in self.compared else self.compared[0]
        self.reference, self.group_by = self._reference(), self._groups()
        self.report_columns = self._report_columns()
        self._refuse_inputs_among_outputs()

        staged = [name for name in self.compared if plan.methods[name].corrective.stages]
        has_paper = "paper" in plan.methods
        self.figures = _FIGURES * has_paper + ["complexity"] * bool(staged)
        self.analyses = ["claims"] * has_paper + ["complexity"] * bool(staged)

        folds = [
            (
                fold.repeat,
                [[(r.id, r.subject) for r in rows] for rows in (fold.training, fold.test)],
            )
            for fold in plan.folds
        ]
        self._add("splits", ["experiment.splitting"], [], folds)
        self._add("tables", ["experiment.tables"], plan.methods, self.reference, self.group_by)
        self._add("claims", ["reproduction.claims", "experiment.tables"], _CLAIMED)
        for name in _FIGURES:
            shown = ["paper", "homogeneous"] if name == "figure4" else ["paper"]
            self._add(name, [f"reproduction.{name}"], shown)
        self._add("complexity", ["reproduction.complexity_table", "experiment.tables"], staged)
        self._add("complexity_figure", ["reproduction.complexity_figure"], staged)
        self._add("comparison", ["plots.comparison", "plots.bland_altman"], self.compared)
        for name, sweep in config.sweeps.items():
            self._add(f"sweep-{name}", ["plots.sweep", "experiment.tables"], sweep.variants())
        for method in self.exported:
            self._add(f"export-{method}", ["experiment.exporting"], [method], self.movies(method))
        texts = [path.read_text(encoding="utf-8") for path in sorted(captions.glob("*.rst"))]
        sheet = config.samples and fingerprint([config.samples])
        keys = [result.key for result in self._planned.values()]
        self._add("report", ["report.run"], self.compared, self.settings, texts, sheet, keys)

    def __getitem__(self, name: str) -> Result:
        return self._planned[name]

    def movies(self, method: str) -> bool:
        return self._plan.config.movies and method == self.featured

    def sweep_values(self, name: str) -> dict[str, Any]:
        """Of each of a sweep's points, as its setting's type."""
        sweep, methods = self._plan.config.sweeps[name], self._plan.methods
        return {p: methods[p].values_of([sweep.setting])[sweep.setting] for p in sweep.variants()}

    @property
    def settings(self) -> dict[str, Any]:
        """The config without its paths, and what each method reads."""
        run = self._plan.config.model_dump(mode="json", exclude={"samples", "results", "work"})
        run = json.loads(json.dumps(run, sort_keys=True))  # so that reordering reruns nothing
        return {"run": run} | {name: used_settings(s) for name, s in self._plan.methods.items()}

    def set_stamps(self) -> None:
        for result in self._planned.values():
            result.set_stamp()

    def is_current(self, name: str) -> bool:
        return name in self._planned and self[name].is_current

    def _add(self, name: str, modules: list[str], methods: Iterable[str], *values: object) -> None:
        plan = self._plan
        self.outcomes[name] = plan.outcomes.of(methods)
        scores = [key_in(path) for path in plan.scores(self.outcomes[name])]
        key = key_of(
            [f"endotrace.{module}" for module in modules], plan.config.seed, scores, values
        )
        self._planned[name] = Result(plan.config.results, name, key)

    def _reference(self) -> str:
        methods = self._plan.methods
        reference = self._plan.config.reference or (
            "paper" if "paper" in methods else self.featured
        )
        if reference not in methods:
            raise InputError(f"reference: '{reference}' is not in this run ({', '.join(methods)})")
        return reference

    def _groups(self) -> list[str]:
        """`group_by` as the tables spell it, checked now rather than after the run."""
        traced = (o for o in self._plan.outcomes[self.featured] if o.tracing_file)
        ours = {*METRIC_COLUMNS, *RUN_COLUMNS}
        known = {name: name for name in _OWN_GROUPS}
        for name in (name for outcome in traced for name in outcome.columns):
            known[name.lower()] = f"sheet_{name}" if name in ours else name
        return _spelt("group_by", self._plan.config.group_by, known)

    def _report_columns(self) -> list[str]:
        """The only columns that the report may show, as the sheet spells them."""
        config, rows = self._plan.config, self._plan.cohort.rows
        names = ["id", "view", "subject", *(name for row in rows for name in row.extra)]
        known = {name.lower(): name for name in names}
        grouped = [known[name.lower()] for name in config.group_by if name.lower() in known]
        asked = _spelt("report_columns", config.report_columns, known)
        return list(dict.fromkeys(["view", *grouped, *asked]))

    def _refuse_inputs_among_outputs(self) -> None:
        if not self._plan.config.samples:
            return
        cohort = self._plan.cohort
        owned = [(self._plan.config.results / name).resolve() for name in PLACES]
        for path in (cohort.sheet, *(path for row in cohort.rows for path in row.files)):
            if any(map(path.resolve().is_relative_to, owned)):
                raise InputError(f"{path} lies among this run's outputs; choose another `results`")


def _spelt(key: str, names: list[str], known: dict[str, str]) -> list[str]:
    """The config's `names`, in whatever case, by the spellings in `known`."""
    for name in names:
        if name.lower() not in known:
            raise InputError(f"{key}: no column '{name}' (choose from {', '.join(known)})")
    return [known[name.lower()] for name in names]

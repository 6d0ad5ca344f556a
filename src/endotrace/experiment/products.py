"""The jobs that fill the results folder, where files have plain names.

Each depends on a stamp named after its key, and making a stamp removes the one before. So a
change remakes the file even when Snakemake's own records have been deleted.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from endotrace.data.fingerprint import fingerprint
from endotrace.errors import InputError
from endotrace.evaluation.metrics import METRIC_COLUMNS
from endotrace.experiment.jobs.analyse import Analyse, Draw, Table
from endotrace.experiment.jobs.compare import Compare
from endotrace.experiment.jobs.export import Export
from endotrace.experiment.jobs.job import Job
from endotrace.experiment.jobs.report import Report
from endotrace.experiment.jobs.score import RUN_COLUMNS
from endotrace.experiment.jobs.sweep import SumUpSweep
from endotrace.experiment.jobs.tabulate import Tabulate
from endotrace.experiment.keys import key_of
from endotrace.experiment.plan import Plan
from endotrace.methods.catalogue import used_settings
from endotrace.settings.method import DEFAULT_METHOD
from endotrace.settings.run import Sweep

_CLAIMED = ("paper", "as-printed", "homogeneous", "homogeneous-free")
_OWN_GROUPS = ("id", "subject", "fold", "repeat", "frame", "flags", "converged")
_OPTIONAL_OUTPUTS = {
    "draw": ("figures", (".png", ".pdf")),
    "table": ("tables", (".csv", ".md")),
    "sweep": ("sweeps", (".csv", ".md", ".png", ".pdf")),
    "export": ("segmentations", ("",)),
}


@dataclass(frozen=True)
class Product:
    job: Job
    stamp: Path

    @property
    def inputs(self) -> list[Path]:
        return [self.stamp, *self.job.inputs]

    def run(self, *outputs: Path) -> None:
        self.job.run(*outputs)


class Products:
    def __init__(self, plan: Plan, captions: Path) -> None:
        self._plan, self._captions, config = plan, captions, plan.config
        self.stamps: list[Path] = []
        self._results = config.results
        compared = [*dict.fromkeys([*config.methods, *config.variants])] or list(plan.methods)
        self._featured = DEFAULT_METHOD if DEFAULT_METHOD in compared else compared[0]
        self._refuse_inputs_among_outputs()

        self.figures: dict[str, Product] = {}
        self.analyses: dict[str, Product] = {}
        self._plan_paper()
        self._plan_complexity(compared)

        tabulate = Tabulate(
            self._scores(plan.methods), self._reference(), self._groups(), config.seed
        )
        self.tables = self._product("tables", tabulate, tabulate.reference, tabulate.group_by)
        self.comparison = self._product("comparison", Compare(self._scores(compared), config.seed))
        self.sweeps = {name: self._sweep(name, sweep) for name, sweep in config.sweeps.items()}
        self.exports = {
            method: self._export(method) for method in [*config.methods, *config.variants]
        }
        self.report = self._report(tabulate, compared)

    def remove_unplanned(self) -> None:
        """Remove what an earlier run made here and this one does not, lest it pass for current."""
        planned = {stamp.parent for stamp in self.stamps}
        for stamps in set(self._results.glob(".stamps/*-*")) - planned:
            kind, _, name = stamps.name.partition("-")
            folder, endings = _OPTIONAL_OUTPUTS[kind]
            for path in (self._results / folder / f"{name}{end}" for end in endings):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            shutil.rmtree(stamps)

    def _product(self, name: str, job: Job, *values: object) -> Product:
        modules = {type(job).__module__}
        if isinstance(job, Analyse):
            modules.add(job.function.partition(":")[0])
        key = key_of(modules, self._plan.config.seed, [path.name for path in job.inputs], values)
        self.stamps.append(self._results / ".stamps" / name / key)
        return Product(job, self.stamps[-1])

    def _scores(self, methods: Iterable[str]) -> list[Path]:
        return [self._plan.score_files[method] for method in methods]

    def _analysis(
        self, kind: type[Draw | Table], name: str, function: str, methods: Iterable[str]
    ) -> None:
        outcomes = {m: self._plan.outcomes[m] for m in methods if m in self._plan.outcomes}
        job = kind(f"endotrace.{function}", outcomes, self._scores(outcomes))
        products = self.figures if kind is Draw else self.analyses
        products[name] = self._product(f"{kind.__name__.lower()}-{name}", job)

    def _plan_paper(self) -> None:
        if "paper" not in self._plan.methods:
            return
        for number in range(1, 8):
            shown = ["paper", "homogeneous"] if number == 4 else ["paper"]
            self._analysis(Draw, f"figure{number}", f"plots.figure{number}:draw", shown)
        self._analysis(Table, "claims", "evaluation.claims:claims_table", _CLAIMED)

    def _plan_complexity(self, methods: list[str]) -> None:
        if staged := [m for m in methods if self._plan.methods[m].corrective.stages]:
            self._analysis(Draw, "complexity", "plots.complexity:draw", staged)
            self._analysis(
                Table, "complexity", "methods.excerpt.complexity:complexity_table", staged
            )

    def _reference(self) -> str:
        methods = self._plan.methods
        reference = self._plan.config.reference or (
            "paper" if "paper" in methods else self._featured
        )
        if reference not in methods:
            raise InputError(f"reference: '{reference}' is not in this run ({', '.join(methods)})")
        return reference

    def _groups(self) -> list[str]:
        """`group_by` as the tables spell it, checked now rather than after the run."""
        traced = (o for o in self._plan.outcomes[self._featured] if o.tracing_file)
        ours = {*METRIC_COLUMNS, *RUN_COLUMNS}
        known = {name: name for name in _OWN_GROUPS}
        for name in (name for outcome in traced for name in outcome.columns):
            known[name.lower()] = f"sheet_{name}" if name in ours else name
        for name in self._plan.config.group_by:
            if name.lower() not in known:
                raise InputError(f"group_by: no column '{name}' (choose from {', '.join(known)})")
        return [known[name.lower()] for name in self._plan.config.group_by]

    def _sweep(self, name: str, sweep: Sweep) -> Product:
        points, plan = sweep.variants(), self._plan
        values = {p: plan.methods[p].values_of([sweep.setting])[sweep.setting] for p in points}
        job = SumUpSweep(sweep, values, self._scores(points), plan.config.seed)
        return self._product(f"sweep-{name}", job)

    def _export(self, method: str) -> Product:
        outcomes = [outcome for outcome in self._plan.outcomes[method] if outcome.repeat == 1]
        movies = self._plan.config.movies and method == self._featured
        return self._product(f"export-{method}", Export(outcomes, movies), movies)

    def _report(self, tabulate: Tabulate, compared: list[str]) -> Product:
        plan = self._plan
        titles = {name: name.replace("figure", "figure ").capitalize() for name in self.figures}
        titles |= {"comparison": "Comparison of methods", "bland_altman": "Bland-Altman plots"}
        figures = [
            (title, self._results / f"figures/{name}.png", self._captions / f"{name}.rst")
            for name, title in titles.items()
        ]
        figures += [
            (f"Sweep: {name}", self._results / f"sweeps/{name}.png", self._captions / "sweep.rst")
            for name in self.sweeps
        ]
        run = plan.config.model_dump(mode="json", exclude={"samples", "results", "work"})
        settings = {"run": run} | {name: used_settings(s) for name, s in plan.methods.items()}
        analyses = {name: p.job for name, p in self.analyses.items() if isinstance(p.job, Table)}
        outcomes = {method: plan.outcomes[method] for method in compared}
        job = Report(outcomes, tabulate, analyses, figures, plan.cohort.sheet, settings)
        captions = [caption.read_text(encoding="utf-8") for _, _, caption in figures]
        sheet = plan.config.samples and fingerprint([plan.config.samples])
        return self._product(
            "report", job, settings, captions, sheet, [s.name for s in self.stamps]
        )

    def _refuse_inputs_among_outputs(self) -> None:
        """Snakemake clears an output before it remakes it."""
        if not self._plan.config.samples:
            return
        cohort = self._plan.cohort
        owned = [(self._results / folder).resolve() for folder, _ in _OPTIONAL_OUTPUTS.values()]
        for path in (cohort.sheet, *(path for row in cohort.rows for path in row.files)):
            if any(map(path.resolve().is_relative_to, owned)):
                raise InputError(f"{path} lies among this run's outputs; choose another `results`")

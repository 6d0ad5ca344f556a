"""How the workflow's jobs grow with subjects, frames and pixels.

The jobs run without Snakemake, whose fixed cost for each would hide their growth.
"""

import io
import shutil
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.measuring import MOST_JOB_GIGABYTES, Cost, Result, cost_of
from endotrace.experiment.jobs.job import Job
from endotrace.experiment.launcher import snakefile
from endotrace.experiment.planning import plan_run
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.cohort import write_cohort

GROWTH = 10
PLOT = Path("results/scale.png")
_DISTINCT_SUBJECTS = 10
_SHORTENED_PATH = {"cascade": {"members": 2}, "refinement": {"members": 1, "steps": 100}}
"""Members train one after another, and steps cost the same at any scale."""

Runs = list[tuple[Job, list[Path]]]
"""Jobs with their outputs."""


@dataclass(frozen=True)
class Size:
    training: int = 10
    test: int = 10
    frames: int = 4
    side: int = 140


TENFOLD = {
    "200 subjects": Size(training=100, test=100),
    "40 frames": Size(frames=40),
    "443 × 443 pixels": Size(side=443),
}
ALL_OF_CAMUS = Size(training=400, test=1, frames=20)


def scale(folder: Path) -> Iterator[Result]:
    """CPU time and memory of `paper` and `path` at ten times the usual size, on simulated data."""
    from benchmarks.scale_plot import save_scale_plot

    def measured(size: Size, steps: int | None = None) -> dict[str, Cost]:
        planned = list(_steps(_sheet(folder, size)).items())[:steps]
        return {step: cost_of(_run, runs) for step, runs in planned}

    usual, larger = measured(Size()), {}
    for step, cost in usual.items():
        yield Result(f"usual size, {step}: CPU seconds", cost.cpu_seconds)
    for name, size in TENFOLD.items():
        larger[name] = measured(size)
        for step, cost in larger[name].items():
            ratio, detail = cost.cpu_seconds / usual[step].cpu_seconds, f"{cost.cpu_seconds:.1f} s"
            yield Result(f"{name}, {step}: times the usual CPU time", ratio, detail, most=GROWTH)
        peak = max(cost.gigabytes for cost in larger[name].values())
        yield Result(f"{name}: peak GB", peak, most=MOST_JOB_GIGABYTES)
    save_scale_plot(PLOT, usual, larger, GROWTH)
    for step, cost in measured(ALL_OF_CAMUS, steps=3).items():
        name, detail = f"400 training subjects of 20 frames, {step}", f"{cost.cpu_seconds:.0f} s"
        yield Result(f"{name}: peak GB", cost.gigabytes, detail, most=MOST_JOB_GIGABYTES)


def _sheet(parent: Path, size: Size) -> Path:
    """Simulating is slower than what is measured, so a few subjects recur under new ids."""
    folder = parent / "-".join(map(str, vars(size).values()))
    settings = SimulationSettings(subjects=_DISTINCT_SUBJECTS, frames=size.frames, size=size.side)
    sheet = write_cohort(folder, settings)
    distinct, rows = pd.read_csv(sheet).to_dict("records"), []
    for index in range(size.training + size.test):
        row = distinct[index % len(distinct)]
        files = {column: f"{index}-{row[column]}" for column in ("image", "mask")}
        for column, name in files.items():
            shutil.copy(folder / row[column], folder / name)
        split = "train" if index < size.training else "test"
        rows.append(row | files | {"id": f"s{index}", "split": split})
    pd.DataFrame(rows).to_csv(sheet, index=False)
    return sheet


def _steps(sheet: Path) -> dict[str, Runs]:
    results = sheet.with_name("results")
    config = {"samples": sheet, "results": results, "settings": _SHORTENED_PATH, "batch": 1000}
    captions = snakefile().with_name("workflow") / "report"
    plan, products = plan_run(config | {"methods": ["paper", "path"]}, captions)

    def runs(jobs: dict[str, Job], *patterns: str, under: Path = plan.work) -> Runs:
        return [(job, [under / p.format(name) for p in patterns]) for name, job in jobs.items()]

    def training(method: str) -> Runs:
        files = plan.outcomes[method][0].model.part_files.values()
        return runs({file.stem: plan.train[file.stem] for file in files}, "stages/{}.h5")

    compared = [results / f"figures/{name}.png" for name in ("comparison", "bland_altman")]
    return {
        "read": runs(plan.cohort.ingest, "sequences/{}.h5", "tracings/{}.h5")
        + runs(plan.prepare, "training/{}/basis.h5", "training/{}/cases.h5"),
        "train paper": training("paper"),
        "train path": training("path"),
        "segment": runs(plan.segment, "segmentations/{}.h5"),
        "score and export": runs(plan.score, "scores/{}.h5")
        + runs(products.exports, "segmentations/{}", under=results),
        "figures and report": [
            *runs(products.figures, "figures/{}.png", under=results),
            (products.comparison, [path for png in compared for path in (png, png)]),
            (products.report, [results / "report.html"]),
        ],
    }


def _run(runs: Runs) -> None:
    with redirect_stdout(io.StringIO()):
        for job, outputs in runs:
            job.run(*outputs)

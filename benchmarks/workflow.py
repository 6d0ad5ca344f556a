"""The workflow as users run it. The wall times need two idle cores."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import (
    MOST_JOB_GIGABYTES,
    Cost,
    Result,
    cost_of,
    run_module,
    two_core_speed_up,
)
from endotrace.experiment.launcher import snakefile


def dag(folder: Path) -> Iterator[Result]:
    """A dry run for 1,000 sequences with the default methods."""
    cost = _snakemake(folder, 2, "--dry-run", "--quiet", "--config", "simulation={subjects: 1000}")
    yield Result("wall seconds", cost.wall_seconds, f"{cost.cpu_seconds:.1f} CPU s", most=30)


def default_run(folder: Path) -> Iterator[Result]:
    """`snakemake --cores 2` with the default config, from an empty folder."""
    return _default_results(_snakemake(folder, 2))


def cores(folder: Path) -> Iterator[Result]:
    """The default run on two cores, and then on one."""
    two = _snakemake(folder, 2)
    yield from _default_results(two)
    shutil.rmtree(folder / "results")
    yield two_core_speed_up("times the throughput of one core", _snakemake(folder, 1), two)


def _default_results(cost: Cost) -> Iterator[Result]:
    yield Result("wall seconds", cost.wall_seconds, f"{cost.cpu_seconds:.0f} CPU s", most=240)
    yield Result("peak GB of a job", cost.gigabytes, most=MOST_JOB_GIGABYTES)


def _snakemake(folder: Path, cores: int, *arguments: str) -> Cost:
    where = ("--snakefile", snakefile(), "--directory", folder)
    return cost_of(run_module, "snakemake", *where, "--cores", cores, *arguments)

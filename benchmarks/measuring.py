"""Timing work, and stating a result beside its target."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
MOST_JOB_GIGABYTES = 4.0
LEAST_TWO_CORE_SPEED_UP = 1.7


@dataclass(frozen=True)
class Result:
    name: str
    value: float
    detail: str = ""
    least: float | None = None
    most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.least is not None and not self.value >= self.least
        return too_low or (self.most is not None and not self.value <= self.most)

    def __str__(self) -> str:
        bounds = ((">=", self.least), ("<=", self.most))
        target = "".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        verdict = "MISSED" if self.missed else "met" if target else ""
        return f"  {self.name:<62}{self.value:8.3g}  {target:<8}{verdict:<7}{self.detail}".rstrip()


def speed_up(name: str, ours: float, theirs: float, least: float | None = None) -> Result:
    return Result(name, theirs / ours, f"{ours:.3g} s against {theirs:.3g} s", least)


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of `repeats` runs: with two or more, imports and cache loading drop out."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    gigabytes: float
    """The peak of the largest process."""


def cost_of(work: Callable[..., object], *arguments: object) -> Cost:
    """Of `work` and its subprocesses, in a new process that inherits none of this one's memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., object], *arguments: object) -> Cost:
    began, cpu_before = time.perf_counter(), sum(os.times()[:4])
    work(*arguments)
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(time.perf_counter() - began, sum(os.times()[:4]) - cpu_before, gigabytes)


def run_module(*arguments: object) -> None:
    """`python -m ...` as a user runs it, so without this suite's limit on threads."""
    environment = {name: value for name, value in os.environ.items() if name not in THREAD_COUNTS}
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")


def two_core_speed_up(name: str, one: Cost, two: Cost) -> Result:
    times = (f"{cost.wall_seconds:.1f} s ({cost.cpu_seconds:.1f} CPU s)" for cost in (two, one))
    ratio = one.wall_seconds / two.wall_seconds
    return Result(name, ratio, " against ".join(times), LEAST_TWO_CORE_SPEED_UP)

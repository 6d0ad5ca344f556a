"""`endotrace segment` with the default method and movies, on simulated clips."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

import endotrace
from benchmarks.cohorts import simulated_sheet
from benchmarks.measuring import Cost, Result, cost_of, run_module, two_core_speed_up
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.subject import simulate_subject

_CLIPS = 60
_LONG_CLIP = (300, 600, 800)
_BRIEF_TRAINING = {"augmentation": {"copies": 100}, "refinement": {"steps": 300}}
"""The model keeps its usual size, and so its usual cost in segmenting."""


def cores(folder: Path) -> Iterator[Result]:
    """`endotrace segment` on 60 clips of 20 frames, with two jobs and with one."""
    np.save(folder / "beat.npy", _beat())
    sheet = folder / "many.csv"
    sheet.write_text("id,image\n" + "".join(f"c{k},beat.npy\n" for k in range(_CLIPS)))
    model = _model(folder)
    one, two = (_segment(sheet, model, jobs) for jobs in (1, 2))
    yield two_core_speed_up("times the throughput of one core", one, two)


def long_clip(folder: Path) -> Iterator[Result]:
    """`endotrace segment` on a clip of 300 frames of 800 × 600."""
    _, height, width = _LONG_CLIP
    large = np.stack([zoom(frame, height / len(frame), order=1) for frame in _beat()])
    large = np.pad(large, [(0, 0), (0, 0), ((width - height) // 2,) * 2])
    np.save(folder / "long.npy", np.resize(large, _LONG_CLIP))
    cost = _segment(folder / "long.npy", _model(folder), jobs=1)
    yield Result("peak GB", cost.gigabytes, f"{cost.cpu_seconds:.1f} CPU s", most=2)


def _beat() -> np.ndarray:
    return simulate_subject(10, SimulationSettings(frames=11, beats=1))[0].frames[:-1]


def _model(folder: Path) -> Path:
    model = endotrace.train(simulated_sheet(folder), settings=_BRIEF_TRAINING)
    model.segment(simulate_subject(10)[0])  # so that no timed run has kernels to compile
    endotrace.save_model(model, folder / "model.h5")
    return folder / "model.h5"


def _segment(source: Path, model: Path, jobs: int) -> Cost:
    options = ("--model", model, "--out", source.with_name(f"jobs{jobs}"), "--jobs", jobs)
    return cost_of(run_module, "endotrace", "segment", source, *options)

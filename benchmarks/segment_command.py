"""Throughput and memory of `endotrace segment`, on simulated clips.

Usage: python benchmarks/segment_command.py [METHOD]. The throughput needs two idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

import endotrace
from endotrace.settings.method import DEFAULT_METHOD
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.cohort import write_cohort
from endotrace.simulation.subject import simulate_subject

CLIPS = 60
LONG_CLIP = (300, 600, 800)
LEAST_SPEED_UP = 1.7
MOST_GIGABYTES = 2.0


def segment(source: Path, out: Path, jobs: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and the largest process's peak gigabytes, movies included."""
    command = [sys.executable, "-m", "endotrace", "segment", source, "--out", out, "--jobs", jobs]
    command += ["--model", source.with_name("model.h5")]
    began = time.perf_counter()
    with subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"segmenting {source.name} failed")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, gigabytes


def main(folder: Path, method: str) -> bool:
    sheet = write_cohort(folder, SimulationSettings(subjects=6))
    endotrace.save_model(endotrace.train(sheet, method), folder / "model.h5")
    beat = simulate_subject(7, SimulationSettings(frames=11, beats=1))[0].frames[:-1]

    np.save(folder / "beat.npy", beat)
    many = folder / "many.csv"
    many.write_text("id,image\n" + "".join(f"c{k},beat.npy\n" for k in range(CLIPS)))
    one, two = (segment(many, folder / f"jobs{jobs}", jobs) for jobs in (1, 2))
    speed_up = one[0] / two[0]
    print(f"{CLIPS} clips, one job: {one[0]:.1f} s ({one[1]:.1f} CPU s)")
    print(f"{CLIPS} clips, two jobs: {two[0]:.1f} s ({two[1]:.1f} CPU s), {speed_up:.2f} times")

    count, height, width = LONG_CLIP
    large = np.stack([zoom(frame, height / len(frame), order=1) for frame in beat])
    large = np.pad(large, [(0, 0), (0, 0), ((width - height) // 2,) * 2])
    np.save(folder / "long.npy", np.resize(large, LONG_CLIP))
    _, cpu, gigabytes = segment(folder / "long.npy", folder / "long", 1)
    print(f"{count} frames of {width} by {height}: {gigabytes:.2f} GB, {cpu:.1f} CPU s")
    return speed_up >= LEAST_SPEED_UP and gigabytes < MOST_GIGABYTES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        met = main(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else DEFAULT_METHOD)
    sys.exit(0 if met else "a target was missed")

"""Whole methods, beside scikit-image's Chan-Vese and the U-Net."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from skimage.segmentation import chan_vese
from skimage.transform import resize

import endotrace
from benchmarks.cohorts import real_sheet, simulated_sheet, training_cases
from benchmarks.measuring import MOST_JOB_GIGABYTES, Result, cost_of, cpu_seconds, speed_up
from endotrace.data.labels import dice
from endotrace.io.nifti_writer import write_nifti
from endotrace.io.row import Row
from endotrace.methods.model import Model
from endotrace.settings.method import settings_of
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.cohort import write_cohort
from endotrace.simulation.subject import simulate_subject

_TIMED_UNET_STEPS = 200


def paper(folder: Path) -> Iterator[Result]:
    """`paper` to convergence on 4 × 140 × 140 simulated sequences, beside chan_vese."""
    model = endotrace.train(simulated_sheet(folder), "paper")
    clips = [simulate_subject(index)[0] for index in range(10, 15)]
    ours = np.mean([cpu_seconds(partial(model.segment, clip), 3) for clip in clips])
    theirs = np.mean([_chan_vese_seconds(clip.frames) for clip in clips])
    yield speed_up("times faster, a sequence", ours, theirs, 10)
    converged = sum(model.segment(clip).converged for clip in clips)
    yield Result("sequences that converged", converged, least=len(clips))


def path(folder: Path, *, whole_unet: bool = False) -> Iterator[Result]:
    """`path`, trained on ten subjects beside the U-Net, and segmenting beside chan_vese."""
    sheet, clips = real_sheet("camus-ed-es"), real_sheet("camus-sequences")
    data = "CAMUS" if sheet else "simulated"
    sheet = sheet or simulated_sheet(folder)
    clips = clips or write_cohort(
        folder / "clips", SimulationSettings(seed=1, subjects=4, frames=20)
    )

    cost = cost_of(_train, sheet, folder / "path.h5")
    yield Result(f"{data}, training: CPU seconds", cost.cpu_seconds, most=120)
    yield Result(f"{data}, training: peak GB", cost.gigabytes, most=MOST_JOB_GIGABYTES)
    model = endotrace.load_model(folder / "path.h5")
    yield from _segmenting(data, model, endotrace.read_sheet(clips).test_rows, folder)
    if whole_unet:
        yield from _beside_whole_unet(data, sheet, model, cost.cpu_seconds)
    elif find_spec("torch"):
        name = f"{data}, training: times less CPU than the U-Net, extrapolated"
        yield speed_up(name, cost.cpu_seconds, _extrapolated_unet_seconds(sheet), 10)
    else:
        print("  The U-Net is left out, since PyTorch is not installed.")


def path_beside_whole_unet(folder: Path) -> Iterator[Result]:
    """As `path`, but the U-Net trains in full (a quarter of an hour), and both are scored."""
    return path(folder, whole_unet=True)


def _train(sheet: Path, model_file: Path) -> None:
    endotrace.save_model(endotrace.train(sheet, "path"), model_file)


def _segmenting(data: str, model: Model, rows: tuple[Row, ...], folder: Path) -> Iterator[Result]:
    def file_to_mask(row: Row) -> None:
        sequence = endotrace.load_sequence(replace(row, clicks=None))
        write_nifti(folder / "mask.nii.gz", model.segment(sequence).labels, sequence)

    clips = [endotrace.load_sequence(row).frames for row in rows]
    ours = sum(cpu_seconds(partial(file_to_mask, row), 3) for row in rows)
    theirs = sum(_chan_vese_seconds(resize(clip, (len(clip), 140, 140))) for clip in clips)
    frames, name = sum(map(len, clips)), f"{data}, file to mask with no clicks"
    yield speed_up(f"{name}: times faster", ours / len(rows), theirs / len(rows), 10)
    yield Result(f"{name}: frames a second", frames / ours, least=50)
    yield Result(f"{name}: seconds a frame", ours / frames, most=0.15)


def _chan_vese_seconds(frames: np.ndarray) -> float:
    return cpu_seconds(lambda: [chan_vese(frame) for frame in frames])


def _extrapolated_unet_seconds(sheet: Path) -> float:
    """From the time of a few steps, after a warm-up."""
    from endotrace.methods.peers.unet.training import trained_weights

    settings = settings_of("u-net")
    cases = training_cases(sheet, settings)

    def seconds(steps: int) -> float:
        shortened = settings.unet.model_copy(update={"steps": steps})
        return cpu_seconds(partial(trained_weights, cases, shortened, 0))

    seconds(10)
    return seconds(_TIMED_UNET_STEPS) * settings.unet.steps / _TIMED_UNET_STEPS


def _beside_whole_unet(data: str, sheet: Path, model: Model, seconds: float) -> Iterator[Result]:
    unets: list[Model] = []
    theirs = cpu_seconds(lambda: unets.append(endotrace.train(sheet, "u-net")))
    yield speed_up(f"{data}, training: times less CPU than the U-Net", seconds, theirs, 10)
    examples = [simulate_subject(index) for index in range(10, 20)]
    if data == "CAMUS":
        rows = endotrace.read_sheet(sheet).test_rows
        sequences = map(endotrace.load_sequence, rows)
        examples = [(s, endotrace.load_tracing(r, s)) for r, s in zip(rows, sequences, strict=True)]

    def mean_dice(method: Model) -> float:
        scores = []
        for sequence, tracing in examples:
            labels = method.segment(replace(sequence, clicks=None)).labels
            scores += [dice(labels[k] == 1, tracing.labels[k] == 1) for k in tracing.traced_frames]
        return float(np.mean(scores))

    yield Result(
        f"{data}: Dice with no clicks, against the U-Net's",
        mean_dice(model),
        least=round(mean_dice(unets[0]), 4),
    )

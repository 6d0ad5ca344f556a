"""How format-1.tar.xz was made: `python make_format_1.py DIR`, with endotrace at 44876f4.

The files stand for what users have stored, so they are never made again. All are simulated.
"""

import csv
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import yaml
from endotrace.data.nifti_writer import write_nifti
from scipy import ndimage

import endotrace
from endotrace.settings.method import METHODS
from endotrace.settings.simulation import SimulationSettings
from endotrace.simulation.subject import simulate_subject

SMALL = {
    "grid": {"cavity_px": 24, "native_tolerance": 1.0},
    "mean_shape": {"phases": 2},
    "ivm": {"pixels": 2000, "max_vectors": 20},
    "estimator": {"copies": 12, "rings": 4, "sectors": 8, "radius_px": 26},
    "augmentation": {"copies": 80},
    "cascade": {"members": 1, "starts_per_copy": 4},
    "refinement": {"members": 2, "steps": 300, "width": 12},
    "corrective": {"frames": 16, "samples": 1000, "probe_stumps": 10, "boosting": {"stumps": 40}}
    | {"first_capacity": 5},
    "chan_vese": {"tuning_frames": 2, "iterations": [10]},
}
SIDE = 96


def write_clip(folder, index, name, **simulation):
    sequence, tracing = simulate_subject(index, SimulationSettings(size=SIDE, **simulation))
    sequence = replace(sequence, spacing_mm=(1.2, 1.2))
    write_nifti(folder / f"{name}.nii.gz", sequence.frames, sequence)
    return sequence, tracing.labels


def write_sheet(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def with_neighbours(cavity):
    """A wall around the cavity, and a disc beside it."""
    labels = np.where(cavity, 1, 2 * ndimage.binary_dilation(cavity, iterations=5, axes=(1, 2)))
    rows, columns = np.indices(cavity.shape[1:])
    for frame in labels:
        bottom, middle = rows[frame == 1].max(), columns[frame == 1].mean()
        frame[(np.hypot(rows - bottom - 8, columns - middle) < 10) & (frame != 1)] = 3
    return labels.astype(np.uint8)


def shrink(path, frames):
    """Correct a mask in place, as a viewer would save it."""
    image = nibabel.load(path)
    labels = np.array(image.dataobj)
    for frame in frames:
        labels[..., frame] = ndimage.binary_erosion(labels[..., frame], iterations=2)
    nibabel.Nifti1Image(labels, image.affine, image.header).to_filename(path)


def main(folder):
    def run(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], cwd=folder, check=True)

    scratch, rows = folder / "scratch", []
    for index in range(6):
        sequence, cavity = write_clip(scratch, index, f"t{index}")
        write_nifti(scratch / f"t{index}_mask.nii.gz", with_neighbours(cavity), sequence)
        row = {"image": f"t{index}.nii.gz", "mask": f"t{index}_mask.nii.gz", "label": 1}
        rows.append(row | {"view": "4CH", "es_frame": 1, "ed_frame": 4})
    write_sheet(scratch / "cavity.csv", rows)
    write_sheet(scratch / "all.csv", [r | {"structures": "myocardium=2 atrium=3"} for r in rows])

    pair, _ = write_clip(folder / "clips", 6, "pair", frames=2)
    write_clip(folder / "clips", 7, "beat", frames=7, beats=1)
    write_clip(folder / "clips", 8, "pending", frames=7, beats=1)
    rows = [
        {"image": f"clips/{name}.nii.gz", "view": "4CH", "site": "007"}
        | dict(zip(("es_frame", "ed_frame"), (1, 2) if name == "pair" else ("", ""), strict=True))
        for name in ("pair", "beat", "pending")
    ]
    write_sheet(folder / "samples.csv", rows)

    trainings = {name: (name, "cavity.csv") for name in METHODS if name != "u-net"}
    masks = {}
    for name, (method, sheet) in (trainings | {"path-structures": ("path", "all.csv")}).items():
        model = endotrace.train(scratch / sheet, method, SMALL)
        endotrace.save_model(model, folder / f"models/{name}.h5")
        masks[name] = model.segment(replace(pair, view="4CH", clicks=None)).labels
    np.savez_compressed(folder / "masks.npz", **masks)

    segment = ("endotrace", "segment", "samples.csv", "--model", "models/path.h5", "--out", "out")
    run(*segment, "--no-movies")
    shrink(folder / "out/beat.nii.gz", [6])
    run(*segment, "--no-movies")
    shrink(folder / "out/pending.nii.gz", [6])  # corrected, and not yet measured

    config = {"simulation": {"subjects": 4, "size": SIDE}, "methods": ["mean-shape"]}
    (folder / "workflow.yaml").write_text(yaml.safe_dump(config | {"movies": False}))
    run("endotrace", "reproduce", "--", "--configfile", "workflow.yaml", "--", "tabulate")
    run("endotrace", "reproduce", "--", "--configfile", "workflow.yaml", "--",
        "results/segmentations/mean-shape")  # fmt: skip
    shrink(min((folder / "results/segmentations/mean-shape").glob("*.nii.gz")), [0])
    for path in (scratch, folder / ".snakemake", folder / "results/work", folder / "results/logs"):
        shutil.rmtree(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())

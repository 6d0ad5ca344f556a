"""The apical cohort as a lab would hold it: clips, tracings and a sample sheet."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from endotrace.io.nifti_writer import write_nifti
from endotrace.io.sheet_writer import write_rows
from endotrace.settings.simulation import ApicalSettings
from endotrace.simulation.apical.dicom_writer import write_dicom
from endotrace.simulation.apical.subject import Known, clip_id, simulate_apical

_TRAINING_SUBJECTS = 10
_FEWEST_TEST_SUBJECTS = 4
_KNOWN = ("edv_ml", "esv_ml", "ef_percent", "la_volume_ml", "gls_percent", "heart_rate_bpm")


def apical_file_names(index: int, view: str) -> tuple[str, str]:
    """Of a clip and of its tracing."""
    return f"clips/{clip_id(index, view)}.dcm", f"tracings/{clip_id(index, view)}.nii.gz"


def training_subjects(subjects: int) -> int:
    """Ten, or half of a cohort that this would leave with too few to test."""
    enough = subjects >= _TRAINING_SUBJECTS + _FEWEST_TEST_SUBJECTS
    return _TRAINING_SUBJECTS if enough else subjects // 2


def write_apical_cohort(
    folder: Path | str,
    views: list[str],
    settings: ApicalSettings,
    written: Callable[[str], None] = lambda clip: None,
) -> Path:
    """Write each view of each subject, then the sheet, whose path is returned."""
    rows = []
    for index in range(settings.subjects):
        for view in views:
            rows.append(_write_clip(Path(folder), index, view, settings))
            written(rows[-1]["id"])
    sheet = Path(folder) / "samples.csv"
    write_rows(sheet, [list(rows[0]), *(list(row.values()) for row in rows)])
    return sheet


def _write_clip(folder: Path, index: int, view: str, settings: ApicalSettings) -> dict[str, str]:
    """Write one clip and its tracing, and return its row of the sheet."""
    sequence, tracing, known = simulate_apical(index, view, settings)
    image, mask = apical_file_names(index, sequence.view)
    training = index < training_subjects(settings.subjects)
    labels, stated = tracing.labels, ["", ""]
    if training:
        traced = _one_systole(known)
        labels = labels * np.isin(np.arange(len(labels)), traced)[:, None, None]
        stated = [str(frame + 1) for frame in traced]
    geometry = write_dicom(folder / image, sequence, f"{settings.seed} {index}")
    write_nifti(folder / mask, labels, replace(sequence, geometry=geometry))
    others = enumerate(tracing.structures[1:], 2)
    return {
        "id": sequence.id,
        "subject": sequence.subject,
        "view": sequence.view,
        "split": "train" if training else "test",
        "image": image,
        "mask": mask,
        "label": "1",
        "structures": " ".join(f"{name}={label}" for label, name in others),
        "ed_frame": stated[0],
        "es_frame": stated[1],
        "height_cm": str(known.height_cm),
        "weight_kg": str(known.weight_kg),
        "source": "simulated",
    } | {f"known_{name}": str(round(getattr(known, name), 2)) for name in _KNOWN}


def _one_systole(known: Known) -> tuple[int, int]:
    """The first ED frame and the ES after it or, if the clip ends too soon, the one before it."""
    ed_frame = known.ed_frames[0]
    return ed_frame, next((f for f in known.es_frames if f > ed_frame), known.es_frames[-1])

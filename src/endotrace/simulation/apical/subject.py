"""One view of one simulated subject: a clip, its exact tracing, and what is known of the heart."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.sequence import CAVITY, Sequence, Tracing
from endotrace.data.views import normal_view
from endotrace.errors import InputError
from endotrace.settings.simulation import ApicalSettings
from endotrace.simulation.apical.patient import draw_patient
from endotrace.simulation.apical.plane import AZIMUTHS, Plane, along
from endotrace.simulation.apical.recording import PROBE, depth_mm, record
from endotrace.simulation.cohort import subject_id

STRUCTURES = (CAVITY, "myocardium", "atrium")


@dataclass(frozen=True, eq=False)
class Known:
    """The model's own values. Volumes are of its 3-D surfaces, and so the same for each view."""

    edv_ml: float
    esv_ml: float
    ef_percent: float
    la_volume_ml: float
    """At end-systole."""
    gls_percent: float
    """The change in this view's `endocardium`'s length, from end-diastole to end-systole."""
    heart_rate_bpm: int
    height_cm: int
    weight_kg: int
    ed_frames: tuple[int, ...]
    es_frames: tuple[int, ...]
    endocardium: np.ndarray
    """(frame, point, 2) rows and columns, from the left hinge by the apex to the right hinge.
    A point is the same tissue in every frame."""
    atrium: np.ndarray
    """Likewise, by the atrium's roof."""


def simulate_apical(
    index: int, view: str = "4CH", settings: ApicalSettings | None = None
) -> tuple[Sequence, Tracing, Known]:
    """Simulate one apical view of one subject. The seed and the index alone decide who it is.

    Args:
        index: The subject's number, from 0.
        view: `4CH` or `2CH`.
        settings: The seed, the frames and the image's width; by default the built-in cohort's.

    Returns:
        The clip, which states no ED or ES frame and has no clicks; its exact tracing of every
        frame, with 1 for the cavity, 2 the myocardium and 3 the atrium; and the known values.

    Raises:
        InputError: The view is another one.

    Example:
        >>> clip, tracing, known = simulate_apical(0, "2CH", ApicalSettings(beats=1, size=128))
    """
    settings, view = settings or ApicalSettings(), normal_view(view)
    if view not in AZIMUTHS:
        raise InputError(f"the simulated apical views are {' and '.join(AZIMUTHS)}, not {view!r}")
    patient, period = draw_patient(settings.seed, index), settings.frames_per_beat
    heart, rhythm = patient.heart, patient.rhythm
    random = np.random.default_rng([settings.seed, index, int(view[0])])
    plane = Plane.draw(heart, view, random)
    steps = (int(random.random() * period) + np.arange(round(settings.beats * period) + 1)) % period
    beat = rhythm.beat(period)
    frames = record(plane, beat, steps, settings.size, random)

    # Six digits are what files keep.
    pixel_mm = float(f"{depth_mm(plane) / PROBE.height * PROBE.width / settings.size:.6g}")
    sequence = Sequence(
        frames,
        id=clip_id(index, view),
        subject=subject_id(index),
        view=view,
        spacing_mm=(pixel_mm, pixel_mm),
        frame_time_ms=float(f"{60_000 / rhythm.heart_rate_bpm / period:.6g}"),
    )
    walls = [plane.paths(w) for w in (plane.endocardium(), plane.epicardium(), plane.atrium())]
    probe_pixel = PROBE.apex * settings.size / PROBE.width - (0.5 + 0.5j)
    inner, outer, atrium = (probe_pixel + along(wall, beat[0]) / pixel_mm for wall in walls)
    labels = np.stack(
        [_labels(*w, frames.shape[1:]) for w in zip(inner, outer, atrium, strict=True)]
    )

    edv_ml, esv_ml = heart.volumes_ml(0)
    diastolic_mm, systolic_mm = np.abs(np.diff(walls[0])).sum(axis=1)
    known = Known(
        edv_ml=edv_ml,
        esv_ml=esv_ml,
        ef_percent=100 * (1 - esv_ml / edv_ml),
        la_volume_ml=heart.volumes_ml(heart.roof)[1],
        gls_percent=float(100 * (systolic_mm / diastolic_mm - 1)),
        heart_rate_bpm=rhythm.heart_rate_bpm,
        height_cm=patient.height_cm,
        weight_kg=patient.weight_kg,
        ed_frames=tuple(np.flatnonzero(steps == 0).tolist()),
        es_frames=tuple(np.flatnonzero(steps == rhythm.es_frame(period)).tolist()),
        endocardium=np.stack([inner.imag, inner.real], axis=-1)[steps],
        atrium=np.stack([atrium.imag, atrium.real], axis=-1)[steps],
    )
    return sequence, Tracing(labels[steps], STRUCTURES), known


def clip_id(index: int, view: str) -> str:
    return f"{subject_id(index)}_{view}"


def _labels(
    inner: np.ndarray, outer: np.ndarray, atrium: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """From one frame's walls, as column + i row. The line between the hinges closes each."""
    muscle = np.concatenate([inner[:1], outer, inner[-1:]])
    regions = [_inside(wall, shape) for wall in (inner, atrium, muscle)]
    return np.select(regions, [1, 3, 2]).astype(np.uint8)


def _inside(polygon: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Pixels with an odd number of sides to their left; many times quicker than scikit-image's."""
    ends, rows = np.roll(polygon, -1), np.arange(shape[0])[:, None]
    row, side = np.nonzero((polygon.imag > rows) != (ends.imag > rows))
    start, step = polygon[side], (ends - polygon)[side]
    column = np.ceil(start.real + (row - start.imag) * step.real / step.imag).astype(int)
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (row, np.clip(column, 0, shape[1])), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]

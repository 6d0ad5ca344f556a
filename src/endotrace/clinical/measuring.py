"""Measuring one clip: areas, discs and beats."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from endotrace.clinical.beats import Beat, find_beats
from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.corrected_beats import with_corrections
from endotrace.clinical.warnings import beat_flags, listed_frames, measuring_notes
from endotrace.data.chamber import DISCS, Discs, discs_of
from endotrace.data.contours import CAVITY, Contours
from endotrace.data.curves import as_curves
from endotrace.data.sequence import Segmentation, Sequence, Tracing
from endotrace.data.tracing_masks import with_contours


def measure_clip(
    sequence: Sequence,
    segmentation: Segmentation,
    *,
    columns: Mapping[str, str] | None = None,
    trained_on: bool = False,
) -> ClipMeasurement:
    """Measure a segmentation. `columns` and `trained_on` are only carried into the tables."""
    clip = _measured(sequence, segmentation)
    flags = segmentation.flags + ("empty-frames",) * bool(np.isnan(clip.areas).any())
    notes = segmentation.notes
    if clip.corrected:
        notes += (f"measured from a corrected mask: {listed_frames(clip.corrected)}",)
    if clip.rests_on_corrections and flags:
        flags, notes = (), (*notes, f"the model's own was flagged {', '.join(flags)}")
    return replace(
        clip,
        areas=np.nan_to_num(clip.areas),
        flags=tuple(dict.fromkeys(flags + clip.flags)),
        notes=tuple(dict.fromkeys(notes + clip.notes)),
        trained_on=trained_on,
        columns=dict(columns or {}),
    )


def measure_tracing(sequence: Sequence, tracing: Tracing) -> ClipMeasurement:
    """Measure the traced frames, in the same way as a segmentation's."""
    return _measured(sequence, Segmentation(tracing.labels, tracing.structures, np.empty(0), ""))


def _measured(sequence: Sequence, segmentation: Segmentation) -> ClipMeasurement:
    cavity = with_contours(sequence, segmentation).contours[CAVITY]
    pixel_area = np.prod(sequence.spacing)
    areas = np.where(cavity.pixels > 0, cavity.pixels * pixel_area, np.nan)
    corrected, proposed = segmentation.corrected, segmentation.proposed_areas
    curve = areas if proposed is None or len(corrected) == len(areas) else proposed * pixel_area
    discs = _discs(cavity, cavity.hinges, sequence.spacing)
    clip = ClipMeasurement(
        id=sequence.id,
        subject=sequence.subject or sequence.id,
        view=sequence.view,
        unit=sequence.unit,
        areas=areas,
        lengths=discs.length,
        diameters=discs.diameters,
        beats=_beats(sequence, np.nan_to_num(curve), areas, corrected),
        times_ms=sequence.times_ms,
        corrected=corrected,
    )
    flags = (*sequence.flags, *beat_flags(clip, curve, sequence.frames, segmentation.labels))
    return replace(clip, flags=flags, notes=(*sequence.notes, *measuring_notes(clip)))


def _beats(
    sequence: Sequence, curve: np.ndarray, areas: np.ndarray, corrected: tuple[int, ...]
) -> tuple[Beat, ...]:
    ed, es = sequence.ed_frame, sequence.es_frame
    beats = find_beats(curve, ed_frame=ed, es_frame=es)
    return tuple(with_corrections(beats, curve, areas, corrected, (ed, es)) if corrected else beats)


def _discs(chamber: Contours, hinges: np.ndarray | None, spacing: tuple[float, float]) -> Discs:
    """NaN in each frame that lacks the chamber or the mitral line."""
    count = len(chamber.points)
    discs = Discs(np.full(count, np.nan), np.full((count, DISCS), np.nan))
    if hinges is not None:
        known = np.isfinite(chamber.points[:, 0, 0] + hinges[:, 0, 0])
        found = discs_of(*(as_curves(part[known], spacing) for part in (chamber.points, hinges)))
        discs.length[known], discs.diameters[known] = found.length, found.diameters
    return discs

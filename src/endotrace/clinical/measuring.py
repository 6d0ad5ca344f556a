"""What is measured in one clip: areas, discs and beats."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from endotrace.clinical.beats import Beat, find_beats, looks_like_heartbeats
from endotrace.clinical.volumes import DISCS, Discs, apex_direction, discs_of
from endotrace.data.outline import smooth_outline
from endotrace.data.sequence import Segmentation, Sequence, Tracing
from endotrace.data.views import APICAL_VIEWS

_LEAST_AREA_CHANGE = 0.1
_MOST_BEAT_SPREAD = 0.15
_SHORTEST_SYSTOLE_MS = 150
_LEAST_WALL_ARRIVAL = 0.1
_MOST_STATED_SHORTFALL = 0.25


@dataclass(frozen=True, eq=False)
class ClipMeasurement:
    """Lengths are in `unit` and areas in its square. Untraced frames hold NaN."""

    id: str
    subject: str
    view: str
    unit: str
    areas: np.ndarray
    lengths: np.ndarray
    """Of each frame's long axis; NaN unless the view is apical."""
    diameters: np.ndarray
    """(frame, disc), from base to apex."""
    beats: tuple[Beat, ...]
    times_ms: np.ndarray | None = None
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    trained_on: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    """The sheet's further columns."""

    @property
    def counted_beats(self) -> list[Beat]:
        """Those behind the clip's own figures: the stated beat, or else every whole one."""
        stated = [beat for beat in self.beats if beat.stated]
        return stated or [beat for beat in self.beats if not beat.partial] or list(self.beats)

    def discs(self, frames: list[int]) -> Discs:
        """The mean over `frames`."""
        return Discs(float(self.lengths[frames].mean()), self.diameters[frames].mean(axis=0))


def measure_clip(
    sequence: Sequence,
    segmentation: Segmentation,
    *,
    columns: Mapping[str, str] | None = None,
    trained_on: bool = False,
) -> ClipMeasurement:
    """Measure a segmentation. `columns` and `trained_on` are only carried into the tables."""
    clip = measure_tracing(sequence, Tracing(segmentation.labels))
    empty = ("empty-frames",) if np.isnan(clip.areas).any() else ()
    return replace(
        clip,
        areas=np.nan_to_num(clip.areas),
        flags=tuple(dict.fromkeys(segmentation.flags + empty + clip.flags)),
        notes=tuple(dict.fromkeys(segmentation.notes + clip.notes)),
        trained_on=trained_on,
        columns=dict(columns or {}),
    )


def measure_tracing(sequence: Sequence, tracing: Tracing) -> ClipMeasurement:
    """Measure the traced frames, in the same way as a segmentation's."""
    count, traced = len(tracing.labels), tracing.traced_frames
    areas, lengths = np.full((2, count), np.nan)
    diameters = np.full((count, DISCS), np.nan)
    pixel_area = np.prod(sequence.spacing)
    areas[traced] = [np.count_nonzero(tracing.labels[frame] == 1) * pixel_area for frame in traced]
    if sequence.view in APICAL_VIEWS and len(traced):
        found = (smooth_outline(tracing.labels[frame] == 1) for frame in traced)
        outlines = [outline * sequence.spacing for outline in found if outline is not None]
        toward_apex = apex_direction(outlines)
        for frame, outline in zip(traced, outlines, strict=True):
            discs = discs_of(outline, toward_apex)
            lengths[frame], diameters[frame] = discs.length, discs.diameters
    clip = ClipMeasurement(
        id=sequence.id,
        subject=sequence.subject or sequence.id,
        view=sequence.view,
        unit=sequence.unit,
        areas=areas,
        lengths=lengths,
        diameters=diameters,
        beats=tuple(find_beats(areas, ed_frame=sequence.ed_frame, es_frame=sequence.es_frame)),
        times_ms=sequence.times_ms,
    )
    flags = (*sequence.flags, *_flags(clip, sequence.frames, tracing.labels))
    return replace(clip, flags=flags, notes=(*sequence.notes, *_notes(clip)))


def _flags(clip: ClipMeasurement, frames: np.ndarray, labels: np.ndarray) -> Iterator[str]:
    if len(clip.areas) == 1:
        return
    beats = clip.counted_beats
    changes = np.array([1 - clip.areas[b.es_frame] / clip.areas[b.ed_frame] for b in beats])
    moves = sum(_wall_arrives(beat, frames, labels) for beat in beats) > len(beats) / 2
    if not (moves and changes.mean() >= _LEAST_AREA_CHANGE and looks_like_heartbeats(clip.areas)):
        yield "no-credible-beat"
    elif np.ptp(changes) > _MOST_BEAT_SPREAD:
        yield "irregular-beats"
    elif any(beat.partial for beat in beats) or _too_brief(clip):
        yield "partial-beat"
    if any(beat.stated and _misses_extremes(beat, clip.areas) for beat in beats):
        yield "stated-frames-off"


def _misses_extremes(stated: Beat, areas: np.ndarray) -> bool:
    """Whether the stated frames span much less than the beat that the areas show there."""
    ends = stated.ed_frame, stated.es_frame
    own = min(
        find_beats(areas),
        key=lambda beat: abs(beat.ed_frame - ends[0]) + abs(beat.es_frame - ends[1]),
        default=stated,
    )
    spanned, whole = (areas[beat.ed_frame] - areas[beat.es_frame] for beat in (stated, own))
    return bool(0 < spanned < (1 - _MOST_STATED_SHORTFALL) * whole)


def _wall_arrives(beat: Beat, frames: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the pixels that the contour sweeps turn from blood toward wall in the image.

    On a frozen picture, a model's own idea of a heartbeat is all that moves the contour.
    """
    blood = labels[beat.es_frame] == 1
    swept = (labels[beat.ed_frame] == 1) & ~blood
    if not (swept.any() and blood.any()):
        return False
    wall = frames[beat.es_frame][swept].mean(dtype=float)
    contrast = wall - frames[beat.es_frame][blood].mean(dtype=float)
    change = wall - frames[beat.ed_frame][swept].mean(dtype=float)
    return bool(change * contrast > _LEAST_WALL_ARRIVAL * contrast**2)


def _spans_clip(clip: ClipMeasurement) -> bool:
    """Whether the only beat was not stated, and runs from one end of the clip to the other."""
    if len(clip.beats) != 1 or clip.beats[0].stated:
        return False
    return abs(clip.beats[0].es_frame - clip.beats[0].ed_frame) >= 0.8 * (len(clip.areas) - 1)


def _too_brief(clip: ClipMeasurement) -> bool:
    lasts_ms = np.inf if clip.times_ms is None else clip.times_ms[-1]
    return _spans_clip(clip) and len(clip.areas) > 2 and lasts_ms < _SHORTEST_SYSTOLE_MS


def _notes(clip: ClipMeasurement) -> Iterator[str]:
    if len(clip.areas) == 1:
        yield "a single frame has no beat"
    if _spans_clip(clip):
        yield "less than a whole cycle: the largest and smallest areas were taken as ED and ES"
    if any(b.stated and clip.areas[b.es_frame] > clip.areas[b.ed_frame] for b in clip.beats):
        yield "the cavity is larger at es_frame than at ed_frame"
    if not clip.view:
        yield "no view is given, so there are no volumes and no ejection fraction"
    elif clip.view not in APICAL_VIEWS:
        yield f"the view {clip.view} is not 2CH, 3CH, 4CH or 5CH, so there is no ejection fraction"
    elif clip.unit == "px":
        yield "no spacing, so there are no millilitres"

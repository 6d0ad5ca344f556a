"""What was measured in one clip."""

from dataclasses import dataclass, field

import numpy as np

from endotrace.clinical.beats import Beat, ends_of
from endotrace.data.chamber import Discs
from endotrace.data.doubt import Calibration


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
    corrected: tuple[int, ...] = ()
    """The frames that a person has corrected."""
    wall_lengths: np.ndarray | None = None
    """Of each frame's endocardium, where the view gives a strain."""
    atrium: Discs | None = None
    cycle_ms: float = np.nan
    change_doubt: float = np.nan
    """The standard deviation, before calibration, of the log of the ES area over the ED area."""
    calibration: Calibration | None = None
    doubt: float = np.nan
    """For sorting: the wall's spread in per cent of the cavity's radius, and more for each flag."""
    orientation: str = ""
    status: str = ""
    """`proposed`, `corrected`, `accepted`, `rejected` or `failed`."""
    height_cm: float | None = None
    weight_kg: float | None = None

    @property
    def counted_beats(self) -> list[Beat]:
        """Those behind the clip's own figures: the stated one, or else the corrected ones, or
        else every whole one."""
        ranks = [(b.stated, b.corrected_ends, not b.partial) for b in self.beats]
        return [beat for beat, rank in zip(self.beats, ranks, strict=True) if rank == max(ranks)]

    @property
    def larger_at_es(self) -> bool:
        ed, es = self.ends
        return bool(ed and self.areas[es].mean() > self.areas[ed].mean())

    @property
    def rests_on_corrections(self) -> bool:
        """Whether a person has corrected every frame behind the clip's own figures."""
        ends = {frame for beat in self.counted_beats for frame in (beat.ed_frame, beat.es_frame)}
        return bool(self.corrected) and (ends or set(range(len(self.areas)))) <= set(self.corrected)

    @property
    def ends(self) -> tuple[list[int], list[int]]:
        """The ED frames and the ES frames of the counted beats."""
        return ends_of(self.counted_beats)

    @property
    def discs(self) -> Discs:
        return Discs(self.lengths, self.diameters)

"""A clip, its tracing and its segmentation, on the clip's own pixels.

Arrays are (frame, row, column), points are (row, column), and frames count from 0.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from endotrace.data.contours import CAVITY, Contours
from endotrace.data.doubt import AreaDoubt, Calibration
from endotrace.data.geometry import Geometry

AS_TRAINED = "as-trained"
BY_HAND = "traced"


@dataclass(frozen=True)
class Clicks:
    """The blood pool's centre at mid-phase, and a point that gives a direction only."""

    centre: tuple[float, float]
    toward: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Sequence:
    """All that segmenting may know of a clip: there is no tracing here."""

    frames: np.ndarray
    """Grey levels of any real type and scale."""
    id: str = "clip"
    subject: str = ""
    view: str = ""
    spacing_mm: tuple[float, float] | None = None
    """Between rows, and between columns."""
    es_frame: int | None = None
    ed_frame: int | None = None
    clicks: Clicks | None = None
    frame_time_ms: float | None = None
    """The usual step between frames."""
    geometry: Geometry = field(default_factory=Geometry)
    notes: tuple[str, ...] = ()
    """What the user should know, such as why there is no spacing."""
    frame_times_ms: np.ndarray | None = None
    """Each frame's time from the first, where the steps are not all `frame_time_ms`."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height, for a clip with no spacing."""
    flags: tuple[str, ...] = ()
    """Reasons that the file itself gives to distrust any result, such as colour Doppler."""
    orientation: str = ""
    """As the sheet states it; empty to have it found."""
    height_cm: float | None = None
    weight_kg: float | None = None

    @cached_property
    def sector(self) -> np.ndarray:
        """(row, column): the pixels that hold image."""
        from endotrace.data.sector import find_sector

        return find_sector(self.frames)

    @property
    def times_ms(self) -> np.ndarray | None:
        """Of each frame, from the first."""
        if self.frame_times_ms is None and self.frame_time_ms:
            return self.frame_time_ms * np.arange(len(self.frames))
        return self.frame_times_ms

    @property
    def unit(self) -> str:
        return "px" if self.spacing_mm is None else "mm"

    @property
    def spacing(self) -> tuple[float, float]:
        """Pixel size in `unit`; a `px` is a pixel's height."""
        return self.spacing_mm or (1.0, self.pixel_aspect)


@dataclass(frozen=True, eq=False)
class Tracing:
    """An expert's labels: 0 is background, and `structures[k]` is k + 1."""

    labels: np.ndarray
    structures: tuple[str, ...] = (CAVITY,)

    @property
    def traced_frames(self) -> np.ndarray:
        """A frame with no cavity is untraced, not empty."""
        return np.flatnonzero([(frame == 1).any() for frame in self.labels])


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A method's labels, numbered as in `Tracing`, and how it came by them."""

    labels: np.ndarray
    structures: tuple[str, ...]
    phases: np.ndarray
    """Of each frame: 0 at end-systole, 1 at end-diastole."""
    start: str
    """`clicks` or `automatic`; or `traced` for a person's work with no model, in some frames."""
    converged: bool = True
    notes: tuple[str, ...] = ()
    diagnostics: dict[str, np.ndarray] = field(default_factory=dict)
    """Small arrays particular to the method, in terms of the working grid."""
    quality: dict[str, float] = field(default_factory=dict)
    """The scores behind the flags."""
    flags: tuple[str, ...] = ()
    """Reasons to distrust the result."""
    contours: dict[str, Contours] = field(default_factory=dict)
    """By structure. The masks and the measurements of these structures come from them."""
    corrected: tuple[int, ...] = ()
    """The frames in which a person has drawn or moved the cavity's wall."""
    proposed_areas: np.ndarray | None = None
    """The cavity's pixels in each frame, before that or any pin."""
    orientation: str = AS_TRAINED
    """How the clip lies, compared with the training clips."""
    calibration: Calibration | None = None
    """None for a model with no validation, which gives no intervals."""
    area_doubt: AreaDoubt | None = None
    """Of a pinned cavity, whose spread alone no longer tells it."""

"""When each frame was taken."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

MS_PER_UNIT = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1000.0),
    **dict.fromkeys(["ms", "msec", "millisecond", "milliseconds"], 1.0),
    **dict.fromkeys(["us", "µs", "μs", "usec"], 0.001),
}
LONGEST_STEP_MS = 500.0

_SHORTEST_STEP_MS = 0.1


@dataclass(frozen=True, eq=False)
class Timing:
    step_ms: float | None = None
    """The usual step between frames."""
    times_ms: np.ndarray | None = None
    """Each frame's time from the first, where the steps differ."""


@dataclass(frozen=True)
class Series:
    """What the headers of a folder's files say of them; a list is empty if they do not say."""

    numbers: list[int] = field(default_factory=list)
    order: list[int] = field(default_factory=list)
    """The files' indices, in order of time."""
    timing: Timing = field(default_factory=Timing)
    notes: tuple[str, ...] = ()


def even_timing(step_ms: float) -> Timing:
    plausible = _SHORTEST_STEP_MS <= step_ms <= LONGEST_STEP_MS
    return Timing(float(f"{step_ms:.6g}") if plausible else None)


def timing_of(times_ms: ArrayLike, rounding_ms: float = 0.01) -> Timing:
    """Times that must increase. Those within `rounding_ms` of even steps are even."""
    times = np.array(times_ms, float)
    steps = np.diff(times)
    if not len(steps) or not (steps > 0).all():
        return Timing()
    times -= times[0]
    if np.abs(times - steps.mean() * np.arange(len(times))).max() <= rounding_ms:
        return even_timing(steps.mean())
    usual = even_timing(np.percentile(steps, 50, method="lower")).step_ms
    return Timing(usual, times.round(4)) if usual else Timing()


def first_known(timings: Iterable[Timing]) -> Timing:
    return next((timing for timing in timings if timing.step_ms), Timing())

"""The rules that pick what the figures and claims show: the median case, never the best."""

import numpy as np
import pandas as pd

from endotrace.data.phase import stated_phases, traced_phases
from endotrace.data.sequence import Sequence, Tracing
from endotrace.evaluation.summary import cavity_rows
from endotrace.experiment.outcome import Outcome, Outcomes

_SHOWN_PHASES = (0, 1, 1 / 3, 2 / 3)
"""The ends choose their frames first."""


def method_rows(metrics: pd.DataFrame, method: str, repeat: int = 1) -> pd.DataFrame:
    """The cavity's rows of one method in one repeat."""
    return cavity_rows(metrics[(metrics["method"] == method) & (metrics["repeat"] == repeat)])


def typical_first(rows: pd.DataFrame) -> list[str]:
    """Ids from the median by mean Dice down to the worst, then the better ones, nearest first.

    Of an even number, the median is the worse of the middle two.
    """
    best_first = rows.groupby("id")["dice"].mean().sort_values(ascending=False, kind="stable")
    ids, middle = list(best_first.index), len(best_first) // 2
    return ids[middle:] + ids[:middle][::-1]


def scored_outcomes(
    outcomes: Outcomes, metrics: pd.DataFrame, method: str, repeat: int = 1
) -> list[Outcome]:
    """A method's traced test sequences in one repeat, the typical one first."""
    by_id = {o.id: o for o in outcomes.get(method, []) if o.repeat == repeat and o.tracing_file}
    if not by_id:
        return []
    return [by_id[name] for name in typical_first(method_rows(metrics, method, repeat))]


def shown_frames(sequence: Sequence, tracing: Tracing) -> dict[int, float]:
    """Up to four traced frames and their phases, from ES to ED and as even in phase as can be."""
    left = dict(zip(tracing.traced_frames.tolist(), traced_phases(sequence, tracing), strict=True))
    stated = np.isfinite(stated_phases(sequence))
    if sum(stated[frame] for frame in left) >= len(_SHOWN_PHASES):
        left = {frame: phase for frame, phase in left.items() if stated[frame]}
    chosen = {}
    for wanted in _SHOWN_PHASES[: len(left)]:
        frame = min(left, key=lambda frame: abs(left[frame] - wanted))
        chosen[frame] = float(left.pop(frame))
    return dict(sorted(chosen.items(), key=lambda item: item[1]))


def wall_locations(contrast: np.ndarray) -> list[int]:
    """Figure 3's locations 1 to 4, as indices along a wall.

    1 is the weakest and 2 the strongest; 3 and 4 are the weakest and the strongest at least a
    quarter of the way round from 1 and from 2. Wall of unknown contrast is the last resort.
    """
    count = len(contrast)
    weakness, strength = (np.nan_to_num(sign * contrast, nan=-np.inf) for sign in (-1, 1))

    def best_two(score: np.ndarray) -> tuple[int, int]:
        first = int(np.argmax(score))
        far = (first + np.arange(count // 4, count - count // 4 + 1)) % count
        return first, int(far[np.argmax(score[far])])

    (one, three), (two, four) = best_two(weakness), best_two(strength)
    return [one, two, three, four]

"""Whether a clip of one beat or less reaches ED and ES, when no other beat tells their levels.

The area levels off at an extreme. Paces are multiples of the stroke's mean rate.
"""

import numpy as np

_LEAST_FRAMES = 5
_END_SHARE = 0.2
_SLOWING = 1.05
_BRISK_START = 1.5
"""A half cycle may set off briskly, since the frame chosen as ED can be a little late."""
_LEVEL_START = 0.8
_PAUSE = 0.3


def unreached(curve: np.ndarray, turns: list[int]) -> set[int]:
    """Those of the `turns` at which the clip starts or ends while the area is still on its way."""
    if len(turns) not in (2, 3):
        return set()
    first, last = curve[turns[0] : turns[1] + 1], curve[turns[-2] : turns[-1] + 1]
    filling, start_pace = last[-1] > last[0], _pace(first) * (turns[0] == 0)
    # Filling ends briskly with the atrial kick, which a pause comes before.
    kicked = filling and _pauses(last)
    ends_short = turns[-1] == len(curve) - 1 and _pace(last[::-1]) > _SLOWING and not kicked
    starts_short = start_pace > _BRISK_START
    if len(turns) == 3 and filling and start_pace > _LEVEL_START and not kicked:
        # A level end may be that pause, and nothing else shows where ED lies.
        starts_short = ends_short = True
    return {turn for turn, short in ((turns[0], starts_short), (turns[-1], ends_short)) if short}


def _pace(stroke: np.ndarray) -> float:
    """At which it sets off; 0 if it has too few frames to tell."""
    if len(stroke) < _LEAST_FRAMES:
        return 0
    steps = max(round(_END_SHARE * (len(stroke) - 1)), 1)
    return float((stroke[steps] - stroke[0]) / steps / np.diff(stroke).mean())


def _pauses(filling: np.ndarray) -> bool:
    done = (filling - filling[0]) / (filling[-1] - filling[0])
    midway = (done[:-1] > 0.35) & (done[:-1] < 0.88)
    return bool((np.diff(done)[midway] * (len(done) - 1) < _PAUSE).any())

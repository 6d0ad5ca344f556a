"""The beats of a clip in which a person has corrected some frames.

Those frames decide their beat. The areas alone would pass over a corrected frame as a wild one,
or find the extreme in an uncorrected neighbour.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from endotrace.clinical.beats import Beat

_NEAR = 1 / 3
"""A frame may be ED or ES if its area is within this share of the stroke from that extreme."""
_WHOLE_STROKE = 0.8


def with_corrections(
    beats: list[Beat],
    proposed: np.ndarray,
    areas: np.ndarray,
    corrected: Collection[int],
    stated: Collection[int | None] = (),
) -> list[Beat]:
    """`beats` were found in the `proposed` areas. The `stated` frames stay where they are."""
    drawn = sorted(frame for frame in corrected if areas[frame] > 0)

    def end(own: int, other: int) -> int:
        """The corrected frame that is most extreme on `own`'s side of this beat, if any is near."""
        stroke = proposed[other] - proposed[own]
        if own in stated or not stroke:
            return own
        before, after = ((curve - proposed[own]) / stroke for curve in (proposed, areas))
        sides = np.cumsum((proposed > 0) & (before > 0.5))
        same_side = (f for f in drawn if sides[f] == sides[own] and not before[f] > 0.5)
        near = [frame for frame in same_side if min(before[frame], after[frame]) < _NEAR]
        return min(near, key=lambda frame: after[frame], default=own)

    def decided(beat: Beat) -> Beat:
        ed, es = end(beat.ed_frame, beat.es_frame), end(beat.es_frame, beat.ed_frame)
        return replace(beat, ed_frame=ed, es_frame=es, corrected_ends=(ed in drawn) + (es in drawn))

    found = [decided(beat) for beat in beats]
    if len(drawn) < 2 or any(beat.stated or beat.corrected_ends == 2 for beat in found):
        return found
    # The person's ED and ES need not be one contraction of the model's: ED may follow ES.
    ed, es = (pick(drawn, key=lambda frame: areas[frame]) for pick in (max, min))
    high, low = np.percentile(proposed, [95, 5])
    reach = _NEAR * (high - low)
    at_extremes = proposed[ed] > high - reach and proposed[es] < low + reach
    if not (at_extremes or areas[ed] - areas[es] > _WHOLE_STROKE * (high - low)):
        return found
    others = [beat for beat in found if not {ed, es} & {beat.ed_frame, beat.es_frame}]
    return sorted([*others, Beat(ed, es, corrected_ends=2)], key=lambda beat: beat.es_frame)

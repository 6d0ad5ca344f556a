"""Each tracing of one view, judged against the others and against its image.

A fault is refused. A doubt is what a poor image or an unusual heart could also explain.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

import numpy as np

from endotrace.data.sequence import Sequence, Tracing
from endotrace.io.tracing_fit import Fit, Placement, tracing_fit

_HEART_MM = (0.3, 250)
"""Wider than from a mouse embryo's to a horse's."""
_MOST_OBLONG_PIXEL, _MOST_OBLONG_CAVITY = 3, 4


class _Limits(NamedTuple):
    doubt: float
    fault: float


_SIZE_RATIO = _Limits(2, 5.5)
"""A premature baby's cavity is a quarter as wide as an adult's."""
_OUTSIDE = _Limits(0.15, 0.4)
_TURN_GAIN = _Limits(0.12, 0.22)
_MOVE_GAIN = _Limits(0.17, 0.35)
"""Gains in agreement. Experts' tracings of CAMUS and ACDC gain at most 0.15 and 0.27."""
_CLEAR_AGREEMENT, _WEAK_AGREEMENT = 0.4, 0.2
_CHANCE_GAIN = 0.1
_FEWEST_FOR_A_PATTERN = 4
_PATTERN_SHARE = 0.8


@dataclass(frozen=True)
class Traced:
    """All that is kept of a traced row."""

    id: str
    subject: str
    spacing_mm: tuple[float, float] | None
    across: float
    """Diameter of a disc as large as the cavity at its largest, in the clip's unit."""
    elongation: float
    digest: bytes
    """Of the cavity's pixels."""
    fit: Fit


@dataclass(frozen=True)
class Objection:
    id: str
    message: str
    fault: bool
    """Otherwise a doubt."""


def summarised(sequence: Sequence, tracing: Tracing) -> Traced:
    """The tracing must have a cavity in some frame."""
    largest = max((frame == 1 for frame in tracing.labels), key=np.count_nonzero)
    sides = (np.ptp(np.argwhere(largest), axis=0) + 1) * sequence.spacing
    return Traced(
        sequence.id,
        sequence.subject or sequence.id,
        sequence.spacing_mm,
        float(2 * np.sqrt(largest.sum() * np.prod(sequence.spacing) / np.pi)),
        float(sides.max() / sides.min()),
        hashlib.sha256(largest.tobytes()).digest(),
        tracing_fit(sequence, tracing),
    )


def objections(rows: list[Traced]) -> Iterator[Objection]:
    """For each row, at most one to its size and one to its place."""
    hearts = [row for row in rows if row.spacing_mm and _HEART_MM[0] < row.across < _HEART_MM[1]]
    typical = median_high([(row.across, row.id) for row in hearts]) if hearts else None
    sign = _wall_sign(rows)
    shared_turn, most_astray = _shared_turn(rows, sign), _most_astray(rows, sign)
    for row in rows:
        place = [*_off_the_image(row, sign, shared_turn, most_astray), *_borrowed(row, rows, sign)]
        for found in (list(_wrong_size(row, typical)), place):
            if found:
                yield Objection(row.id, *max(found, key=lambda pair: pair[1]))


def _wrong_size(row: Traced, typical: tuple[float, str] | None) -> Iterator[tuple[str, bool]]:
    if not row.spacing_mm:
        return
    height, width = row.spacing_mm
    advice = f"check its spacing, {width:g} by {height:g} mm"
    size = f"its cavity is {_millimetres(row.across)} across"
    if not _HEART_MM[0] < row.across < _HEART_MM[1]:
        yield f"{size}, which no heart's is; {advice}", True
    oblong_pixel = max(height / width, width / height) > _MOST_OBLONG_PIXEL
    if oblong_pixel and row.elongation > _MOST_OBLONG_CAVITY:
        yield f"its cavity is {row.elongation:.0f} times as long as it is wide; {advice}", True
    if typical:
        usual, example = typical
        if (ratio := max(row.across / usual, usual / row.across)) > _SIZE_RATIO.doubt:
            others = f"a typical one of its view, {example}'s, is {_millimetres(usual)}"
            yield f"{size}, but {others}; {advice}", ratio > _SIZE_RATIO.fault


def _millimetres(length: float) -> str:
    return f"{length:.0f} mm" if length >= 10 else f"{length:.2g} mm"


def _off_the_image(
    row: Traced, sign: int, shared_turn: str | None, most_astray: bool
) -> Iterator[tuple[str, bool]]:
    fit = row.fit
    own, turned, moved = sign * fit.agreement, _best(fit.turned, sign), _best(fit.moved, sign)
    advice = "check that the tracing is this clip's, and was saved the same way round"
    if shared_turn:
        yield f"this view's tracings fit their images better when {shared_turn}; {advice}", True
    # Contrast agent makes the blood of one clip bright among dark ones.
    gain_if_reversed = _gain(fit, _best(fit.moved + fit.turned, -sign), -sign)
    if gain_if_reversed > _CHANCE_GAIN:
        # A turn is named first: it is one of few, so it seldom fits by chance.
        for better, limits in ((turned, _TURN_GAIN), (moved, _MOVE_GAIN)):
            if (gain := _gain(fit, better, sign)) > limits.doubt:
                clear = sign * better.agreement > _CLEAR_AGREEMENT
                clear &= gain_if_reversed > _MOVE_GAIN.doubt
                fault = clear and (most_astray or gain > limits.fault)
                verb = "does not" if fault else "may not"
                finding = f"{verb} lie on its image, and fits better when {better.change}"
                yield f"its tracing {finding}; {advice}", fault
    if fit.outside > _OUTSIDE.doubt:
        message = f"{fit.outside:.0%} of its cavity lies outside the imaged sector; {advice}"
        yield message, fit.outside > _OUTSIDE.fault
    if abs(own) < _WEAK_AGREEMENT:
        yield f"its tracing follows hardly any edge of its image; {advice}", False


def _borrowed(row: Traced, rows: list[Traced], sign: int) -> Iterator[tuple[str, bool]]:
    twins = [other for other in rows if other.digest == row.digest and other.subject != row.subject]
    if twins:
        owner = max(twins, key=lambda twin: sign * twin.fit.agreement)
        if (worse := abs(owner.fit.agreement) - abs(row.fit.agreement)) >= 0:
            message = f"its tracing is the same as that of {owner.id}, which is another subject"
            yield f"{message}; give each row its own", worse > _CHANCE_GAIN / 2


def _wall_sign(rows: list[Traced]) -> int:
    """1 if the view's walls are brighter than its blood, and otherwise -1."""

    def support(sign: int) -> float:
        fits = (row.fit for row in rows)
        return sum(sign * f.agreement + max(_gain(f, _best(f.turned, sign), sign), 0) for f in fits)

    return max((1, -1), key=support)


def _shared_turn(rows: list[Traced], sign: int) -> str | None:
    """A program that saves masks the wrong way round does so for every row."""
    gains: dict[str, list[float]] = {}
    for row in rows:
        for turned in row.fit.turned:
            gains.setdefault(turned.change, []).append(_gain(row.fit, turned, sign))
    shared = {
        change: float(np.mean(each))
        for change, each in gains.items()
        if np.count_nonzero(np.greater(each, 0)) >= _PATTERN_SHARE * len(rows)
        and np.mean(each) > _CHANCE_GAIN
    }
    return max(shared, key=shared.__getitem__) if shared and _enough(rows) else None


def _most_astray(rows: list[Traced], sign: int) -> bool:
    """As when a column has slipped by a row. Poor images then no longer explain the doubts."""
    gains = [min(_gain(row.fit, _best(row.fit.moved, s), s) for s in (sign, -sign)) for row in rows]
    return _enough(rows) and bool(np.median(gains) > _MOVE_GAIN.doubt)


def _enough(rows: list[Traced]) -> bool:
    return len({row.subject for row in rows}) >= _FEWEST_FOR_A_PATTERN


def _best(placements: tuple[Placement, ...], sign: int) -> Placement:
    return max(placements, key=lambda placement: sign * placement.agreement)


def _gain(fit: Fit, placement: Placement, sign: int) -> float:
    return sign * (placement.agreement - fit.agreement)

"""Which structure each point of a contour table belongs to, blank and misspelt names included."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from endotrace.data.sequence import CAVITY
from endotrace.errors import InputError
from endotrace.io.row import Row
from endotrace.io.structure_names import is_other_anatomy, label_of_name, resembled

Meaning = int | str
"""A label, or the name of a structure that the sheet does not ask for; empty if blank."""

_LEAST_POINTS = 3


@dataclass(frozen=True)
class Point:
    line: int
    frame: int | None
    structure: str
    contour: str
    place: tuple[float, float]
    """(row, column)."""


@dataclass(frozen=True)
class _Run:
    meaning: Meaning
    points: list[Point]


def labelled(points: list[Point], row: Row) -> list[tuple[int, Point]]:
    """The points of the cavity and of the row's structures, each with its label."""
    meanings = {name: _meaning(name, row) for name in {point.structure for point in points}}
    by_frame: dict[int | None, list[Point]] = {}
    for point in points:
        by_frame.setdefault(point.frame, []).append(point)
    frames = []
    for own in by_frame.values():
        runs = [_Run(m, list(run)) for m, run in groupby(own, lambda p: meanings[p.structure])]
        frames.append([_Run(_blank_filled(runs, k), run.points) for k, run in enumerate(runs)])
    present = {run.meaning for runs in frames for run in runs}
    for label, structure in enumerate((CAVITY, *dict(row.structures)), 1):
        if label not in present:
            names = ", ".join(sorted(name or CAVITY for name in meanings))
            raise InputError(f"has no structure {structure!r}, only {names}")
    _check_passed_over(frames, row)
    return [
        (run.meaning, point)
        for runs in frames
        for run in runs
        if isinstance(run.meaning, int)
        for point in run.points
    ]


def _meaning(name: str, row: Row) -> Meaning:
    values = [1 if row.label is None else row.label, *dict(row.structures).values()]
    if (digits := name.removesuffix(".0").removesuffix(",0")).isdecimal():
        return values.index(int(digits)) + 1 if int(digits) in values else digits
    return label_of_name(name, dict(row.structures)) or name.casefold()


def _blank_filled(runs: list[_Run], index: int) -> Meaning:
    """A run's meaning, which for blank cells comes from the frame's other rows."""
    run = runs[index]
    if run.meaning:
        return run.meaning
    before, after = runs[max(index - 1, 0) : index], runs[index + 1 : index + 2]
    neighbours = {other.meaning for other in before + after}
    outline = len(run.points) >= _LEAST_POINTS
    if before and len(before[0].points) == 1 and not _is_landmark(before[0]):
        return before[0].meaning  # The name heads its block of rows.
    if before and before[0].points[0].place == run.points[-1].place:
        return before[0].meaning
    if after and after[0].points[-1].place == run.points[0].place:
        return after[0].meaning
    closed = any(_is_closed(other) for other in [run, *before, *after])
    if len(neighbours) == 1 and (
        not outline or (not closed and (1 in neighbours or (before and after)))
    ):
        return neighbours.pop()
    if not neighbours or (outline and all(other.meaning != 1 for other in runs)):
        return 1
    raise InputError(f"row {run.points[0].line}: structure is blank, and could mean several things")


def _is_closed(run: _Run) -> bool:
    return len(run.points) > _LEAST_POINTS and run.points[0].place == run.points[-1].place


def _is_landmark(run: _Run) -> bool:
    return any(word in str(run.meaning) for word in ("apex", "base", "hinge"))


def _check_passed_over(frames: list[list[_Run]], row: Row) -> None:
    """Other structures are passed over, but a slip of the pen would lose points with them."""
    beside_cavity = {
        r.meaning for runs in frames if any(r.meaning == 1 for r in runs) for r in runs
    }
    uses = Counter(run.meaning for runs in frames for run in runs)
    for runs in frames:
        for index, run in enumerate(runs):
            if isinstance(name := run.meaning, int):
                continue
            where = f"row {run.points[0].line}: the structure {run.points[0].structure!r}"
            if meant := resembled(name, dict(row.structures)):
                raise InputError(f"{where} looks like {meant!r}; spell it one way")
            if _interrupts(runs, index):
                raise InputError(f"{where} interrupts another's outline; correct it or move it")
            if is_other_anatomy(name) or name.isdecimal():
                continue
            if name not in beside_cavity:
                raise InputError(f"{where} is unknown, and its frame has no {CAVITY}")
            if uses[name] == 1 and _may_end_an_outline(runs, index):
                raise InputError(f"{where} may be part of the outline beside it; correct it")


def _may_end_an_outline(runs: list[_Run], index: int) -> bool:
    """Too few points for an outline of their own, next to one that is not closed."""
    beside = runs[max(index - 1, 0) : index + 2]
    return len(runs[index].points) < _LEAST_POINTS and any(
        isinstance(run.meaning, int) and not _is_closed(run) for run in beside
    )


def _interrupts(runs: list[_Run], index: int) -> bool:
    """Rows of two structures that take turns throughout interrupt nothing."""
    if not 0 < index < len(runs) - 1 or _is_closed(runs[index - 1]):
        return False
    before, after = runs[index - 1].meaning, runs[index + 1].meaning
    nearby = [run.meaning for run in runs[max(index - 2, 0) : index + 3]]
    return before == after and isinstance(before, int) and nearby.count(runs[index].meaning) == 1

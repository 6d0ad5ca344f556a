"""From the points of one structure in one frame to the pixels that they enclose.

An InputError's message goes on from the contour's name.
"""

import numpy as np

from endotrace.errors import InputError

Points = list[tuple[float, float]]
"""(row, column)."""

_SLIP_SHARE = 0.03
_SOLID = 0.85
_SAME_DICE = 0.88
_SAME_AREA = 0.9
_HOLE_SHARE = 0.25


def filled(contours: list[Points], shape: tuple[int, int], *, cavity: bool) -> np.ndarray:
    """`contours` holds the points under each name in the table's `contour` column."""
    if len(contours) == 2 and all(map(_is_wall, contours)):
        contours = [contours[0] + contours[1]]
    rings = [
        lap
        for points in contours
        for ring in _rings(_walls_joined(points, shape))
        for lap in _laps(ring)
    ]
    if cavity and not rings:
        raise InputError("encloses nothing; give at least 3 points, in pixels")
    return _combined([_inside(ring, shape, cavity) for ring in rings], shape, cavity)


def _is_wall(points: Points) -> bool:
    """An open line, whose ends lie nearly as far apart as it is long."""
    steps = _steps(np.array(points))
    return len(points) > 4 and bool(steps[-1] > 0.7 * steps[:-1].sum())


def _steps(ring: np.ndarray) -> np.ndarray:
    """From each point to the next, and from the last to the first."""
    return np.asarray(np.linalg.norm(np.roll(ring, -1, axis=0) - ring, axis=1))


def _walls_joined(points: Points, shape: tuple[int, int]) -> Points:
    """Two walls that both run from apex to base make one outline once either is reversed."""
    from scipy.spatial import ConvexHull, QhullError

    ring = np.array(points)
    ring = ring[_steps(ring) > 0]
    if len(ring) < 4 or len(_laps(ring)) > 1:
        return points
    if len(np.unique(ring, axis=0)) == len(ring) and not _tangled(_winding(ring, shape)):
        return points
    # Exchange the longest step, which now closes the ring, with the one that saves the most.
    ring = np.roll(ring, -1 - _steps(ring).argmax(), axis=0)
    steps = _steps(ring)
    joins = np.linalg.norm(ring[:-1] - ring[-1], axis=1) + np.linalg.norm(
        ring[1:] - ring[0], axis=1
    )
    savings = steps[:-1] + steps[-1] - joins
    cut = savings.argmax() + 1
    joined = np.concatenate([ring[:cut], ring[cut:][::-1]])
    winding = _winding(joined, shape)
    try:
        solid = np.count_nonzero(winding) > _SOLID * ConvexHull(joined).volume
    except QhullError:
        return points
    once = len(np.unique(joined, axis=0)) == np.count_nonzero(_steps(joined))
    if (
        once
        and solid
        and savings.max() > 0.01 * steps.sum()
        and _tangled(winding) <= _SLIP_SHARE / 10
    ):
        return [(y, x) for y, x in joined.tolist()]
    return points


def _rings(points: Points) -> list[np.ndarray]:
    """A return to the first point closes a ring, and the next point starts another."""
    rings: list[Points] = [[]]
    for point in points:
        if len(rings[-1]) > 2 and point == rings[-1][0]:
            rings.append([])
        elif not rings[-1] and len(rings) > 1 and point == rings[-2][1]:
            rings[-1] = rings[-2][:2]  # The rows are repeated, so that return was also a start.
        elif point not in rings[-1][-1:]:
            rings[-1].append(point)
    return [np.array(ring) for ring in rings if len(ring) > 2]


def _laps(ring: np.ndarray) -> list[np.ndarray]:
    """Outlines that were never closed follow each other round their common centre."""
    offsets = np.vstack([ring, ring[:1]]) - ring.mean(axis=0)
    angles = np.unwrap(np.arctan2(*offsets.T))
    turns = (angles - angles[0]) / (2 * np.pi)
    count = abs(round(turns[-1]))
    if count < 2 or len(ring) < 4 * count:
        return [ring]
    # Each later lap starts with its point nearest to the first lap's start.
    away = np.linalg.norm(ring - ring[0], axis=1)
    near = (np.abs(np.abs(turns[:-1]) - lap) < 0.25 for lap in range(1, count))
    laps = np.split(ring, [np.where(within, away, np.inf).argmin() for within in near])
    return laps if min(map(len, laps)) > 2 else [ring]


def _winding(ring: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How many times the ring goes round each pixel's centre, with a sign for the direction."""
    start, end = ring, np.roll(ring, -1, axis=0)
    first, last = (np.ceil(side[:, 0]).clip(0, shape[0]).astype(int) for side in (start, end))
    counts = np.abs(last - first)
    edges = np.repeat(np.arange(len(ring)), counts)
    rows = (
        np.minimum(first, last)[edges] + np.arange(len(edges)) - (counts.cumsum() - counts)[edges]
    )
    rise, run = (end - start)[edges].T
    columns = np.ceil(start[edges, 1] + (rows - start[edges, 0]) * run / rise).clip(0, shape[1])
    crossings = np.zeros((shape[0], shape[1] + 1), np.int32)
    np.add.at(crossings, (rows, columns.astype(int)), np.sign(rise).astype(np.int32))
    return crossings[:, :-1].cumsum(axis=1, dtype=np.int32)


def _tangled(winding: np.ndarray) -> float:
    """The share of the enclosed pixels that the ring goes round twice, or the wrong way."""
    plain = max(np.count_nonzero(winding == 1), np.count_nonzero(winding == -1))
    return 1 - plain / enclosed if (enclosed := np.count_nonzero(winding)) else 0.0


def _inside(ring: np.ndarray, shape: tuple[int, int], cavity: bool) -> np.ndarray:
    from skimage.draw import polygon

    # Points that are sorted, shuffled or of several frames cross and recross the cavity, where a
    # convex outline covers its height twice and its width twice. A mask's own edge may wander.
    travel = np.abs(ring - np.roll(ring, 1, axis=0)).sum()
    if cavity and travel > 1.9 * 2 * np.ptp(ring, axis=0).sum() and _steps(ring).mean() > 2:
        raise InputError("has points that are not in order along one outline")
    winding = _winding(ring, shape)
    if _tangled(winding) > _SLIP_SHARE and np.count_nonzero(winding) > 1 / _SLIP_SHARE:
        raise InputError("crosses itself; list its points once, in order along one outline")
    inside = winding != 0
    inside[polygon(*ring.T, shape)] = True  # With the pixels on the outline itself.
    return np.asarray(inside)


def _combined(regions: list[np.ndarray], shape: tuple[int, int], cavity: bool) -> np.ndarray:
    """Outlines lie apart as parts, or within another as holes, or are one outline traced again."""
    regions = sorted((r for r in regions if r.any()), key=np.count_nonzero, reverse=True)
    inside = np.zeros(shape, bool)
    while regions:
        again = [_same(regions[0], region, cavity) for region in regions]
        region = _mean([r for r, same in zip(regions, again, strict=True) if same])
        regions = [r for r, same in zip(regions, again, strict=True) if not same]
        area, shared = np.count_nonzero(region), np.count_nonzero(region & inside)
        if shared <= 0.1 * area:
            inside |= region
        elif shared >= 0.9 * area and not (cavity and area > _HOLE_SHARE * inside.sum()):
            inside &= ~region
        else:
            raise InputError(
                "is traced twice, with outlines that differ; keep one, or name the other's "
                "structure or frame"
            )
    return inside


def _same(larger: np.ndarray, smaller: np.ndarray, cavity: bool) -> bool:
    large, small, shared = map(np.count_nonzero, (larger, smaller, larger & smaller))
    if not cavity and shared == small < large:  # The two sides of a thin wall.
        return False
    return bool(small >= _SAME_AREA * large and 2 * shared >= _SAME_DICE * (large + small))


def _mean(regions: list[np.ndarray]) -> np.ndarray:
    """The region whose edge runs midway between theirs."""
    from scipy.ndimage import distance_transform_edt

    if len(regions) == 1:
        return regions[0]
    depth = sum(distance_transform_edt(r) - distance_transform_edt(~r) for r in regions)
    return np.asarray((depth > 0) | ((depth == 0) & regions[0]))

"""What a clip's look says of the way it lies, and of its view."""

import numpy as np

from endotrace.data.orientation import FLIPS, flipped
from endotrace.data.sequence import AS_TRAINED
from endotrace.quality.likeness import Look, unit_patch

_CLEARLY_WORSE_OUTLINE = 0.1
_CLEARLY_FLIPPED = 0.15
_COHERENT = 0.3
_CLEARLY_OTHER_VIEW = 0.4
"""Of the way from midway between two views' usual looks to the other one."""


def fitting_outline(outline: np.ndarray, typical: np.ndarray) -> list[str]:
    """The orientations that the sector's shape leaves open: most often, the right way up."""
    misfits = {way: np.abs(flipped(outline, way) - typical).mean() for way in FLIPS}
    upright = min(misfits[AS_TRAINED], misfits["mirrored"])
    inverted = min(misfits["upside-down"], misfits["turned"])
    if abs(upright - inverted) < _CLEARLY_WORSE_OUTLINE:
        return list(FLIPS)
    return [AS_TRAINED, "mirrored"] if upright < inverted else ["upside-down", "turned"]


def common_orientations(looks: list[Look], settled: list[bool]) -> list[str]:
    """The flip of each training clip that makes it like the others. The `settled` ones stay, and
    if there are none, most do. Where the clips have no layout in common, all stay."""
    ways, anchor = [AS_TRAINED] * len(looks), settled.index(True) if any(settled) else 0
    free = [k for k in range(len(looks)) if not settled[k]]
    # Sectors first, since a mean of upright and inverted clips is like neither.
    options = [fitting_outline(look.outline, looks[anchor].outline) for look in looks]
    for k in free:
        ways[k] = options[k][0]
    patches = np.array([unit_patch(look.anatomy) for look in looks])
    turned = np.array([flipped(*pair) for pair in zip(patches, ways, strict=True)])

    def leaning(k: int, way: str) -> float:
        """From -1 to 1: how much more the clip is like the others that way than as it lies now."""
        others = turned.sum(axis=0) - turned[k]
        own = flipped(patches[k], way) - turned[k]
        usual = others - flipped(flipped(others, way), ways[k])
        return float(np.vdot(own, usual) / (np.linalg.norm(own) * np.linalg.norm(usual) + 1e-9))

    by_outline = list(ways)
    for _ in range(2 * len(free)):
        moves = ((leaning(k, way), k, way) for k in free for way in options[k] if way != ways[k])
        lean, k, way = max(moves)
        if lean < _CLEARLY_FLIPPED:
            break
        ways[k], turned[k] = way, flipped(patches[k], way)
    sureness = [-max(leaning(k, way) for way in options[k] if way != ways[k]) for k in free]
    if len(looks) < 3 or not free or np.median(sureness) < _COHERENT:
        ways = by_outline
    most = AS_TRAINED if any(settled) else max(FLIPS, key=ways.count)
    return [_composed(way, most) for way in ways]


def toward_view(look: Look, typical: Look, other: Look) -> float:
    """Above 1 where the clip is clearly more like the `other` view than like its `typical` one."""
    apart, middle = other.anatomy - typical.anatomy, (other.anatomy + typical.anatomy) / 2
    way = 2 * np.vdot(unit_patch(look.anatomy) - middle, apart) / (np.vdot(apart, apart) + 1e-9)
    return max(float(way) / _CLEARLY_OTHER_VIEW, 0)


def _composed(one: str, other: str) -> str:
    axes = set(FLIPS[one]) ^ set(FLIPS[other])
    return next(way for way in FLIPS if set(FLIPS[way]) == axes)

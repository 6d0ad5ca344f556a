"""The size of a chamber from its outlines: discs, volumes and the length of its wall.

Outlines are (frame, point) curves in physical units, and hinges are as `hinges_of` gives them.
"""

from dataclasses import dataclass

import numpy as np

from endotrace.data.curves import sides
from endotrace.data.landmarks import CAP_DEPTH, crossings, long_axes

DISCS = 20


@dataclass(frozen=True, eq=False)
class Discs:
    """A chamber cut across its long axis, in each frame or in one."""

    length: np.ndarray
    diameters: np.ndarray
    """(..., disc), from the mitral plane on."""

    def mean(self, frames: list[int]) -> "Discs":
        return Discs(self.length[frames].mean(), self.diameters[frames].mean(axis=0))


def discs_of(outlines: np.ndarray, hinges: np.ndarray) -> Discs:
    base, far = long_axes(outlines, hinges)
    length = np.abs(far - base)
    turned = (outlines - base[:, None]) * np.exp(-1j * np.angle(far - base))[:, None]
    places, sense = crossings(turned[:, None], np.outer(length, np.arange(DISCS) + 0.5) / DISCS)
    return Discs(length, np.abs((places * sense).sum(axis=-1)))


def simpson_ml(one: Discs, other: Discs) -> np.ndarray:
    """The volume of elliptical discs, from two views in mm; for one plane, give one view twice.

    Foreshortening can only shorten an axis, so the longer of the two is used.
    """
    height = np.maximum(one.length, other.length) / DISCS
    return np.pi / 4 * (one.diameters * other.diameters).sum(axis=-1) * height / 1000


def wall_lengths(outlines: np.ndarray, hinges: np.ndarray | None) -> np.ndarray:
    """From hinge to hinge by way of the apex; with no hinges, all the way round."""
    lengths = np.abs(sides(outlines))
    if hinges is None:
        return lengths.sum(axis=1)
    # The last stretch to each hinge is taken as straight, since a corner may be rounded.
    line = np.exp(1j * np.angle(hinges[:, 1:] - hinges[:, :1]))
    heights = ((outlines - hinges[:, :1]) / line).imag
    heights *= np.sign(heights.mean(axis=1, keepdims=True))
    depth = 2 * CAP_DEPTH * heights.max(axis=1, keepdims=True)
    highest = np.maximum(heights, np.roll(heights, -1, axis=1))
    above = np.clip((highest - depth) / (np.abs(sides(heights)) + 1e-9), 0, 1)
    above *= _beside_apex(heights, depth)
    places, sense = crossings(heights + 1j * ((outlines - hinges[:, :1]) / line).real, depth[:, 0])
    beside = np.abs(places[..., None] - ((hinges - hinges[:, :1]) / line).real[:, None])
    aside = np.where(sense[..., None] != 0, beside, beside.max(initial=0)).min(axis=1)
    return (lengths * above).sum(axis=1) + np.hypot(aside, depth).sum(axis=1)


def _beside_apex(heights: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The sides that are reached from the apex with no dip below `depth`. A mitral plane that
    bulges into the cavity is no wall."""
    dips = np.cumsum(heights <= depth, axis=1)
    runs = dips % np.maximum(dips[:, -1:], 1)
    own = (runs == np.take_along_axis(runs, heights.argmax(axis=1)[:, None], 1)) & (heights > depth)
    return own | np.roll(own, -1, axis=1)

"""The part of a frame that the stages work in."""

from dataclasses import dataclass

import numpy as np

from endotrace.data.working import WorkingCase, WorkingSequence

Window = tuple[slice, slice]
Point = tuple[float, float]

_SLACK = 0.25
"""Room for a larger or displaced heart, as a share of the training hearts' reach."""


@dataclass(frozen=True, eq=False)
class Reach:
    """Half the window's height and width, in working pixels."""

    about_cavity: np.ndarray
    """When the cavity's place is roughly known, from the host or the centre click."""
    about_image: np.ndarray
    """From the image's centre, when it is not."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, and what is known of it before the first stage."""

    image: np.ndarray
    sector: np.ndarray
    centre: Point
    click: Point | None = None
    host: np.ndarray | None = None
    """The host's (label, row, column) posteriors, for the first few labels or all."""

    @classmethod
    def of(cls, sequence: WorkingSequence, index: int, host_scores: np.ndarray | None) -> "Frame":
        click = sequence.clicks.centre if sequence.clicks else None
        host = None if host_scores is None else (1 + np.tanh(np.float32(host_scores) / 2)) / 2
        return cls(sequence.frames[index], sequence.sector, sequence.centre, click, host)

    def window(self, reach: Reach) -> Window:
        """About the host's cavity, else the centre click, else the image's centre."""
        if self.host is not None and (self.host[0] > 0.5).any():
            middle, half = np.argwhere(self.host[0] > 0.5).mean(axis=0), reach.about_cavity
        elif self.click:
            middle, half = np.array(self.click), reach.about_cavity
        else:
            middle, half = np.array(self.centre), reach.about_image
        middle = middle.clip(0, np.array(self.image.shape) - 1)
        top, left = np.maximum(middle - half, 0).astype(int)
        bottom, right = np.minimum(middle + half + 1, self.image.shape).astype(int)
        return slice(top, bottom), slice(left, right)


def fit_reach(cases: list[WorkingCase]) -> Reach:
    """The smallest windows that hold every traced structure, with some slack."""
    about_cavity, about_image = np.ones((2, 2))
    for case in cases:
        traced = np.argwhere(case.masks.any(axis=(0, 1)))
        cavity = np.argwhere(case.cavity)[:, 1:].mean(axis=0)
        about_cavity = np.maximum(about_cavity, np.abs(traced - cavity).max(axis=0))
        about_image = np.maximum(about_image, np.abs(traced - case.sequence.centre).max(axis=0))
    slack = _SLACK * about_cavity.max()
    return Reach(about_cavity + slack, about_image + slack)

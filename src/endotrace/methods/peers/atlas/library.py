"""The atlases: traced training frames, cut to the surroundings of their structures."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from endotrace.data.sequence import Clicks
from endotrace.data.working import WorkingCase
from endotrace.methods.peers.regions import window_around
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings

_PHASES_KEPT = np.linspace(0, 1, 5)
_SPECKLE_PX = 1.2
_GAIN_PX = 12


@dataclass(frozen=True, eq=False)
class Atlas:
    """A few frames of one training sequence."""

    images: np.ndarray
    """(frame, row, column), as `appearance` gives them."""
    masks: np.ndarray
    """(structure, frame, row, column)."""
    phases: np.ndarray
    centre: tuple[float, float]
    """Of the cavity."""
    direction: float | None
    """Of its second click."""

    def at(self, phase: float) -> tuple[np.ndarray, np.ndarray]:
        """The image and masks of the frame nearest in phase."""
        frame = np.argmin(np.abs(self.phases - phase))
        return self.images[frame], self.masks[:, frame]


@dataclass(frozen=True, eq=False)
class Library:
    atlases: list[Atlas]


def appearance(frame: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """What is registered: the frame without its speckle, at even local brightness and contrast."""

    def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
        share = ndimage.gaussian_filter(sector.astype(np.float32), sigma)
        return ndimage.gaussian_filter(image * sector, sigma) / np.maximum(share, 1e-3)

    detail = blurred(frame, _SPECKLE_PX) - blurred(frame, _GAIN_PX)
    return (detail / np.sqrt(blurred(detail**2, _GAIN_PX) + 25) * sector).astype(np.float32)


def direction_of(clicks: Clicks | None) -> float | None:
    """The angle from the first click to the second, turning from the x axis toward the y axis."""
    if clicks is None or clicks.toward is None:
        return None
    down, right = np.subtract(clicks.toward, clicks.centre)
    return float(np.arctan2(down, right))


def fit_library(training: list[WorkingCase], settings: Settings, parts: Parts) -> Library:
    order = np.random.default_rng(settings.seed).permutation(len(training))
    kept = sorted(order[: settings.atlas.library])
    return Library([_atlas(training[index], settings.atlas.margin_px) for index in kept])


def _atlas(case: WorkingCase, margin_px: int) -> Atlas:
    sequence = case.sequence
    frames = np.unique(np.abs(sequence.phases - _PHASES_KEPT[:, None]).argmin(axis=1))
    rows, columns = window_around(case.masks.max(axis=(0, 1)) > 0, margin_px)
    images = np.stack([appearance(sequence.frames[frame], sequence.sector) for frame in frames])
    masks = case.masks[:, frames, rows, columns]
    row, column = ndimage.center_of_mass(masks[0].sum(axis=0))
    return Atlas(
        images=images[:, rows, columns].copy(),
        masks=masks,
        phases=sequence.phases[frames],
        centre=(float(row), float(column)),
        direction=direction_of(sequence.clicks),
    )

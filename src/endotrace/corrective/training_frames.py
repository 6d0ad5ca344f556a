"""The frames that the stages learn from: a bounded choice of traced ones, and augmented copies."""

from dataclasses import dataclass, replace
from itertools import cycle, islice, zip_longest

import numpy as np
from scipy import ndimage

from endotrace.corrective.window import Frame
from endotrace.data.working import WorkingCase

_ROTATION_DEG = 8
_LOG_SCALE = 0.1
_LOG_GAMMA = 0.2
_SHIFT_PX = 3
"""Standard deviations of the augmentation. The scale is drawn for each axis."""


@dataclass(frozen=True, eq=False)
class TracedFrame:
    frame: Frame
    masks: np.ndarray
    """(label, row, column): the share of each pixel that is inside."""
    subject: str


def chosen_frames(cases: list[WorkingCase], limit: int, seed: int) -> list[tuple[int, int]]:
    """At most `limit` pairs of (case, frame), shared evenly among the subjects."""
    random = np.random.default_rng(seed)
    pairs = [(k, frame) for k, case in enumerate(cases) for frame in range(len(case.cavity))]
    by_subject: dict[str, list[tuple[int, int]]] = {}
    for index in random.permutation(len(pairs)):
        by_subject.setdefault(cases[pairs[index][0]].subject, []).append(pairs[index])
    in_turn = [pair for turn in zip_longest(*by_subject.values()) for pair in turn if pair]
    return sorted(in_turn[:limit])


def with_copies(
    originals: list[TracedFrame], total: int, random: np.random.Generator
) -> list[TracedFrame]:
    """`originals`, then augmented copies of them up to `total`. A copy keeps its subject."""
    shuffled = [originals[index] for index in random.permutation(len(originals))]
    sources = islice(cycle(shuffled), total - len(originals))
    return originals + [_augmented(source, random) for source in sources]


def _augmented(original: TracedFrame, random: np.random.Generator) -> TracedFrame:
    """Turned and stretched about the cavity, shifted, and with another grey-level curve."""
    frame = original.frame
    angle = np.radians(random.normal(0, _ROTATION_DEG))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    to_source = rotation * np.exp(random.normal(0, _LOG_SCALE, 2))
    pivot = np.argwhere(original.masks[0]).mean(axis=0)
    offset = pivot - to_source @ pivot + random.normal(0, _SHIFT_PX, 2)

    def warped(images: np.ndarray) -> np.ndarray:
        return np.stack([ndimage.affine_transform(i, to_source, offset, order=1) for i in images])

    image, sector = warped(np.array([frame.image, frame.sector], np.float32))
    moved = replace(
        frame,
        image=255 * (image.clip(0) / 255) ** float(np.exp(random.normal(0, _LOG_GAMMA))),
        sector=sector > 0.5,
        click=frame.click and tuple(np.linalg.solve(to_source, frame.click - offset)),
        host=None if frame.host is None else warped(frame.host),
    )
    return TracedFrame(moved, warped(original.masks), original.subject)

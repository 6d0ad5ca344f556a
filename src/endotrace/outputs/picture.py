"""Frames as pictures with square pixels and contours drawn on."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image, ImageDraw

from endotrace.data.burned_in import showable, showable_frames
from endotrace.data.sequence import Clicks, Sequence
from endotrace.outputs.contours import closed_outlines

_COLOURS = ("#ffd21f", "#35c9ff", "#ff6fb5", "#c79bff", "#ff8c42")
_CLICK_COLOUR = "#5dff6b"
_CLICK_RADIUS = 4
_SHOWN: WeakKeyDictionary[Sequence, np.ndarray] = WeakKeyDictionary()
"""Text is looked for once in a clip, however many pictures are made of it."""


def colour_of(structure: int) -> str:
    """Structures count from 0, the cavity."""
    return _COLOURS[structure % len(_COLOURS)]


def scale_bar_length(field: float) -> float:
    """The longest round length that is within a quarter of `field`."""
    power = 10 ** np.floor(np.log10(field / 4))
    return float(max(step for step in (1, 2, 5) if step == 1 or step * power <= field / 4) * power)


def picture_size(sequence: Sequence, longer_side: float) -> tuple[int, int]:
    """Width and height in the proportions of the anatomy; both even, as H.264 needs."""
    extent = np.multiply(sequence.frames.shape[1:], sequence.spacing)
    height, width = extent / extent.max() * longer_side
    return 2 * max(round(width / 2), 1), 2 * max(round(height / 2), 1)


def grey_images(sequence: Sequence) -> Iterator[Image.Image]:
    """Each frame, black outside the sector and over burned-in text, which may name the patient."""
    if sequence not in _SHOWN:
        _SHOWN[sequence] = showable(sequence.frames)
    for grey in showable_frames(sequence.frames, _SHOWN[sequence]):
        yield Image.fromarray(grey.astype(np.uint8))


def overlay(
    image: Image.Image,
    size: tuple[int, int],
    labels: np.ndarray | None = None,
    clicks: Clicks | None = None,
) -> Image.Image:
    """`image` in colour at `size`, with the outline of each structure in `labels`, and `clicks`."""
    zoom = np.divide(size, image.size)
    picture = image.resize(size, Image.Resampling.BILINEAR).convert("RGB")
    pen = ImageDraw.Draw(picture)

    def placed(points: object) -> list[float]:
        return list(((np.asarray(points) + 0.5) * zoom).ravel())

    if labels is not None:
        # The cavity goes on top of the wall that shares its boundary.
        for index, points in reversed(list(closed_outlines(labels, int(labels.max())))):
            pen.line(placed(points), colour_of(index), 2)
    if clicks:
        pen.circle(placed(clicks.centre[::-1]), _CLICK_RADIUS, _CLICK_COLOUR)
        pen.line(
            placed([clicks.centre[::-1], (clicks.toward or clicks.centre)[::-1]]), _CLICK_COLOUR
        )
    return picture

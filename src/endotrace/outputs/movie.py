"""A clip with its contours drawn on, as H.264 in MP4."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from endotrace.atomic import atomic_path
from endotrace.data.grey import grey_frames
from endotrace.data.sector import find_sector
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.outputs.contours import COLOURS, closed_outlines

_SIDE_LIMITS_PX = (560, 1024)
_SLOW_BELOW_FRAMES = 8


def write_movie(path: Path, sequence: Sequence, segmentation: Segmentation) -> None:
    """Encode frame by frame, in the profile and pixel format that ordinary players accept."""
    size = _movie_size(sequence)
    with (
        atomic_path(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", options={"movflags": "+faststart"}) as container,
    ):
        options = {"preset": "veryfast", "crf": "20", "threads": "1"}
        stream = container.add_stream("libx264", rate=_frame_rate(sequence), options=options)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        for picture in _pictures(sequence, segmentation, size):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def _movie_size(sequence: Sequence) -> tuple[int, int]:
    """Width and height in square pixels; H.264 needs both even."""
    shape = np.array(sequence.frames.shape[1:])
    extent = shape * sequence.spacing
    height, width = extent / extent.max() * np.clip(shape.max(), *_SIDE_LIMITS_PX)
    return 2 * max(round(width / 2), 1), 2 * max(round(height / 2), 1)


def _frame_rate(sequence: Sequence) -> Fraction:
    """The clip's own rate, as far as players follow it; a few frames are shown slowly."""
    if len(sequence.frames) < _SLOW_BELOW_FRAMES:
        return Fraction(2)
    rate = np.clip(1000 / (sequence.frame_time_ms or 40), 1, 120)
    return Fraction(float(rate)).limit_denominator(100)


def _pictures(
    sequence: Sequence, segmentation: Segmentation, size: tuple[int, int]
) -> Iterator[Image.Image]:
    zoom = np.array(size) / sequence.frames.shape[:0:-1]
    # All outside the sector is black: burned-in text there may name the patient.
    greys = grey_frames(sequence.frames, find_sector(sequence.frames))
    for frame, (grey, labels) in enumerate(zip(greys, segmentation.labels, strict=True), 1):
        image = Image.fromarray(grey.astype(np.uint8))
        picture = image.resize(size, Image.Resampling.BILINEAR).convert("RGB")
        pen = ImageDraw.Draw(picture)
        for index, points in closed_outlines(labels, len(segmentation.structures)):
            pen.line(((points + 0.5) * zoom).ravel().tolist(), COLOURS[index % len(COLOURS)], 2)
        pen.text((8, 6), f"{frame}/{len(sequence.frames)}", "white", font_size=16)
        yield picture

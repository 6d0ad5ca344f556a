"""A clip with its contours drawn on, as H.264 in MP4."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import ImageDraw

from endotrace.atomic import atomic_path
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.outputs.picture import grey_images, overlay, picture_size

_SIDE_LIMITS_PX = (560, 1024)
_SLOW_BELOW_FRAMES = 8


def write_movie(path: Path, sequence: Sequence, segmentation: Segmentation) -> None:
    """Encode frame by frame, in the profile and pixel format that ordinary players accept."""
    size = picture_size(sequence, np.clip(max(sequence.frames.shape[1:]), *_SIDE_LIMITS_PX))
    with (
        atomic_path(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", options={"movflags": "+faststart"}) as container,
    ):
        options = {"preset": "veryfast", "crf": "20", "threads": "1"}
        stream = container.add_stream("libx264", rate=_frame_rate(sequence), options=options)
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        for frame, image in enumerate(grey_images(sequence)):
            picture = overlay(image, size, segmentation.labels[frame])
            counter = f"{frame + 1}/{len(sequence.frames)}"
            ImageDraw.Draw(picture).text((8, 6), counter, "white", font_size=16)
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def _frame_rate(sequence: Sequence) -> Fraction:
    """The clip's own rate, as far as players follow it; a few frames are shown slowly."""
    if len(sequence.frames) < _SLOW_BELOW_FRAMES:
        return Fraction(2)
    rate = np.clip(1000 / (sequence.frame_time_ms or 40), 1, 120)
    return Fraction(float(rate)).limit_denominator(100)

"""A clip with its contours drawn on and its figures beneath, as H.264 in MP4."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from endotrace.atomic import atomic_path
from endotrace.clinical.clip import ClipMeasurement
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.outputs.contours import frame_outlines
from endotrace.outputs.movie_caption import Caption
from endotrace.outputs.picture import colour_of, grey_images, picture_size

_SIDE_LIMITS_PX = (560, 1024)
_SLOW_BELOW_FRAMES = 8
_SLOW_STEP_MS, _USUAL_STEP_MS = 500, 40
_STEP_LIMITS_MS = (1, 1000)
_TICKS_PER_MS = 90


def write_movie(
    path: Path, sequence: Sequence, segmentation: Segmentation, clip: ClipMeasurement
) -> None:
    """Encode frame by frame, in the profile and pixel format that ordinary players accept."""
    size = picture_size(sequence, np.clip(max(sequence.frames.shape[1:]), *_SIDE_LIMITS_PX))
    zoom = np.divide(size, sequence.frames.shape[:0:-1])
    caption = Caption(clip, size, zoom[0] / sequence.spacing[1])
    steps = np.rint(_TICKS_PER_MS * _steps_ms(sequence)).astype(int)
    starts, tick = (np.cumsum(steps) - steps).tolist(), Fraction(1, 1000 * _TICKS_PER_MS)
    durations = dict(zip(starts, steps.tolist(), strict=True))
    with (
        atomic_path(path) as partial,
        av.open(f"file:{partial}", "w", "mp4", options={"movflags": "+faststart"}) as container,
    ):
        # With no B-frames, packets come in the frames' order and keep their durations.
        options = {"preset": "veryfast", "crf": "20", "threads": "1", "bf": "0"}
        rate = 1 / (tick * int(np.median(steps)))
        stream = container.add_stream("libx264", rate=rate, options=options, time_base=tick)
        stream.width, stream.height = caption.size
        stream.pix_fmt = "yuv420p"

        def encode(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations[packet.pts]
                container.mux(packet)

        for frame, image in enumerate(grey_images(sequence)):
            picture = image.resize(size, Image.Resampling.BILINEAR).convert("RGB")
            pen = ImageDraw.Draw(picture)
            # The cavity goes on top of the wall that shares its boundary.
            for index, points in reversed(list(frame_outlines(segmentation, frame))):
                pen.line(((points + 0.5) * zoom).ravel().tolist(), colour_of(index), 2)
            shown = av.VideoFrame.from_image(caption.under(picture, frame))
            shown.pts, shown.time_base = starts[frame], tick
            encode(shown)
        encode(None)


def _steps_ms(sequence: Sequence) -> np.ndarray:
    """How long each frame is shown: its own time, but a few frames are shown slowly."""
    count, times = len(sequence.frames), sequence.times_ms
    if count < _SLOW_BELOW_FRAMES or times is None:
        return np.full(count, _SLOW_STEP_MS if count < _SLOW_BELOW_FRAMES else _USUAL_STEP_MS)
    steps = np.diff(times)
    return np.clip(np.append(steps, np.median(steps)), *_STEP_LIMITS_MS)

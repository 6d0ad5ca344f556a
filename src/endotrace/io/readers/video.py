"""AVI, MP4 and their kin, through PyAV."""

from pathlib import Path

import av
import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.calibration import frame_time, with_aspect
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey, to_grey

# FFmpeg goes by content, and would follow a playlist to other files or to the network.
_CONTAINERS = "avi,mov,matroska,asf"


def read(path: Path, request: Request) -> Raster:
    with av.open(str(path.absolute()), options={"format_whitelist": _CONTAINERS}) as container:
        if not container.streams.video:
            raise InputError("holds no video")
        stream = container.streams.video[0]
        rate = float(stream.average_rate or stream.guessed_rate or 0)
        tick = float(stream.time_base or 0)
        if container.format.name == "avi":
            # FFmpeg shortens the duration of a truncated AVI to suit, but not its frame count.
            stated_s = stream.frames * tick
        elif stream.duration or len(container.streams) > 1:
            stated_s = (stream.duration or 0) * tick
        else:
            stated_s = (container.duration or 0) / av.time_base
        check_size(max(round(stated_s * rate), 1), stream.height, stream.width)
        frames: list[np.ndarray] = []
        reached_s = 0.0
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise InputError("is damaged or cut short")
            start = max(packet.pts or 0, packet.dts or 0)
            reached_s = max(reached_s, (start + (packet.duration or 0)) * tick)
            for frame in packet.decode():
                check_size(len(frames) + 1, frame.height, frame.width)
                frames.append(_grey(frame))
        if not frames or (stated_s - reached_s) * rate > 1.5:
            raise InputError(f"is cut short: it ends after {len(frames)} frames")
        aspect = float(stream.sample_aspect_ratio or 1)
        return Raster(
            stack_grey(frames, len(frames)),
            spacing_note=with_aspect("a video holds no pixel size", aspect),
            frame_time_ms=frame_time(1000 / rate) if rate else None,
            lossy=stream.codec_context.codec.lossy,
        )


def _grey(frame: av.VideoFrame) -> np.ndarray:
    if frame.format.is_rgb or frame.format.has_palette:
        grey = to_grey(frame.to_ndarray(format="rgb24"))
    else:
        deep = frame.format.components[0].bits > 8
        grey = frame.to_ndarray(format="gray16le" if deep else "gray")
    return np.rot90(grey, round(frame.rotation / 90)).copy()

"""Small pictures of a clip's ED and ES, from which a page is drawn without reading the clip."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from endotrace.clinical.clip import ClipMeasurement
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.outputs.contours import frame_outlines
from endotrace.outputs.picture import grey_images

_MOST_PIXELS = 512
_AROUND_ALL, _AROUND_CAVITY = 1.2, 1.6


@dataclass(frozen=True, eq=False)
class Still:
    frame: int
    phase: str
    """`ED` or `ES`; empty where the clip has no beat."""
    grey: np.ndarray
    outlines: dict[int, np.ndarray]
    """By structure, from 0: (x, y) from the top left corner, in the clip's unit of length."""


@dataclass(frozen=True, eq=False)
class Stills:
    """Of one field around the heart."""

    frames: tuple[Still, ...]
    size: tuple[float, float]
    """The field's width and height, in the clip's unit of length."""
    structures: tuple[str, ...]

    @classmethod
    def of(cls, sequence: Sequence, segmentation: Segmentation, clip: ClipMeasurement) -> "Stills":
        phases, step = _phases(clip), np.array(sequence.spacing[::-1])
        outlines = {
            frame: {k: (points + 0.5) * step for k, points in frame_outlines(segmentation, frame)}
            for frame in phases
        }
        low, high = _field(list(outlines.values()), step * sequence.frames.shape[:0:-1])
        start, stop = np.floor(low / step).astype(int), np.ceil(high / step).astype(int)
        stills = {}
        for frame, image in zip(range(max(phases) + 1), grey_images(sequence), strict=False):
            if frame in phases:
                # Whatever lies beyond the frame comes out black.
                cut = image.crop((*start.tolist(), *stop.tolist()))
                cut.thumbnail((_MOST_PIXELS, _MOST_PIXELS), Image.Resampling.LANCZOS)
                moved = {k: points - start * step for k, points in outlines[frame].items()}
                stills[frame] = Still(frame, phases[frame], np.asarray(cut), moved)
        width, height = ((stop - start) * step).tolist()
        return cls(tuple(stills[f] for f in phases), (width, height), segmentation.structures)


def _phases(clip: ClipMeasurement) -> dict[int, str]:
    """The first beat behind the clip's figures, or else the largest and the smallest cavity."""
    if clip.beats:
        beat = clip.counted_beats[0]
        return {beat.ed_frame: "ED", beat.es_frame: "ES"}
    traced = np.flatnonzero(clip.areas > 0).tolist() or [0]
    return {pick(traced, key=lambda frame: clip.areas[frame]): "" for pick in (max, min)}


def _field(frames: list[dict[int, np.ndarray]], whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a square around the outlines, or else around the `whole` frame."""
    centre, side = whole / 2, whole.max()
    if cavities := [outlines[0] for outlines in frames if 0 in outlines]:
        points = np.vstack([points for outlines in frames for points in outlines.values()])
        wanted = max(
            _AROUND_ALL * np.ptp(points, axis=0).max(),
            _AROUND_CAVITY * np.ptp(np.vstack(cavities), axis=0).max(),
        )
        side = np.clip(wanted, side / 4, side)
        # It slides to stay within the frame, where it fits.
        play = np.maximum(whole - side, 0) / 2
        centre += np.clip((points.min(axis=0) + points.max(axis=0)) / 2 - centre, -play, play)
    return centre - side / 2, centre + side / 2

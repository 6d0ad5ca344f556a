"""Giving contours to a result that has only masks, or whose masks were edited."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from endotrace.data.contours import (
    CAVITY,
    CONTOUR_STRUCTURES,
    MYOCARDIUM,
    Contours,
    no_contours,
)
from endotrace.data.outline import smooth_outline
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.data.views import APICAL_VIEWS


def pixel_counts(labels: np.ndarray, structures: int) -> np.ndarray:
    """(frame, structure). Frame by frame, so that each is fetched from memory once."""
    wanted = range(1, structures + 1)
    return np.array([[np.count_nonzero(frame == label) for label in wanted] for frame in labels])


def with_contours(
    sequence: Sequence,
    segmentation: Segmentation,
    redrawn: tuple[int, ...] = (),
    *,
    unedited: bool = False,
) -> Segmentation:
    """With contours that agree with its masks. Only the frames that lack them are traced, with
    the `redrawn` ones and any whose area shows that they were edited.

    Masks that are known to be `unedited` are not counted again, which in a long clip is most of
    the work.
    """
    labels, contours = segmentation.labels, {}
    counts = cache(partial(pixel_counts, labels, len(segmentation.structures)))
    for label, name in enumerate(segmentation.structures, 1):
        if name not in CONTOUR_STRUCTURES:
            continue
        own = segmentation.contours.get(name)
        if unedited and own and len(own.pixels) == len(labels):
            pixels = own.pixels
        else:
            pixels = counts()[:, label - 1].copy()
        if own is None or len(own.points) != len(labels):
            own = replace(no_contours(len(labels)), pixels=0 * pixels)
        edited = np.flatnonzero(own.pixels != pixels).tolist() if len(own.pixels) else []
        if stale := sorted({*redrawn, *edited}):
            masks = (_enclosed(labels[frame], name, label) for frame in stale)
            outlines = zip(stale, map(smooth_outline, masks), strict=True)
            own = replace(own.with_outlines(outlines, sequence.spacing), hinges=None)
        contours[name] = _with_landmarks(sequence, name, replace(own, pixels=pixels))
    return replace(segmentation, contours=contours)


def _enclosed(labels: np.ndarray, name: str, label: int) -> np.ndarray:
    own = labels == label
    return own | (labels == 1) if name == MYOCARDIUM and own.any() else own


def _with_landmarks(sequence: Sequence, name: str, contours: Contours) -> Contours:
    if name != CAVITY or sequence.view not in APICAL_VIEWS:
        return replace(contours, hinges=None)
    return contours if contours.hinges is not None else contours.with_hinges(sequence.spacing)

"""From a method's estimate on the working grid to masks and contours on the clip's own pixels."""

from dataclasses import replace

import numpy as np

from endotrace.data.contours import Contours
from endotrace.data.curves import as_curves
from endotrace.data.doubt import assumed_spread
from endotrace.data.grid import Axis
from endotrace.data.labels import labels_from_scores
from endotrace.data.painting import paint
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.data.tracing_masks import with_contours
from endotrace.data.working import Estimate, Wall


def placed(
    sequence: Sequence, estimate: Estimate, axes: tuple[Axis, Axis], structures: tuple[str, ...]
) -> Segmentation:
    """The masks are painted from the estimate's contours, or else the contours traced once."""
    structures = structures[: len(estimate.scores)]
    found = {structures[k]: _contours(wall, axes, sequence) for k, wall in estimate.walls.items()}
    if len(found) == len(structures):
        labels = np.zeros(sequence.frames.shape, np.uint8)
    else:
        labels = labels_from_scores(estimate.scores, axes)
        for place in estimate.walls:
            labels[labels == place + 1] = 0
    paint(labels, structures, found)
    result = with_contours(
        sequence, Segmentation(labels, structures, np.empty(0), "", contours=found)
    )
    contours = dict(result.contours)
    for name in contours.keys() - found.keys():
        spread = assumed_spread(as_curves(contours[name].points, sequence.spacing))
        contours[name] = replace(contours[name], spread=spread / sequence.spacing[0])
    return replace(result, contours=contours)


def _contours(wall: Wall, axes: tuple[Axis, Axis], sequence: Sequence) -> Contours:
    """They end at the image's edge, as the masks must."""
    places = (
        np.clip(axis.first + axis.step * along, -0.5, axis.size - 0.5)
        for axis, along in zip(axes, (wall.curves.real, wall.curves.imag), strict=True)
    )
    points = np.stack(list(places), axis=-1).astype(float)
    return Contours(points, np.abs(wall.spread) * axes[0].step)

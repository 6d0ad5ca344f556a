"""A segmentation with pins in it, and one that a person has traced."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from endotrace.data.contours import CAVITY, POINTS, Contours, no_contours
from endotrace.data.curves import area, as_curves, as_points, evenly_spaced
from endotrace.data.landmarks import hinges_of
from endotrace.data.painting import paint
from endotrace.data.sequence import BY_HAND, Segmentation, Sequence
from endotrace.data.tracing_masks import with_contours
from endotrace.data.views import APICAL_VIEWS
from endotrace.pins.bending import bent
from endotrace.pins.moving import far_move
from endotrace.pins.pin import Pin
from endotrace.pins.tracing import outline_through

_DRAWN_SPREAD_RADII = 0.1
_ATTACHED_RADII = 0.15
_HINGE_SLACK = 0.4
"""As a share of the mitral line."""


def with_pins(sequence: Sequence, proposal: Segmentation, pins: list[Pin]) -> Segmentation:
    """Each pinned wall passes through its pins, and follows them in the other frames."""
    if not pins:
        return proposal
    proposal, spacing = with_contours(sequence, proposal, unedited=True), sequence.spacing
    walls = {name: as_curves(own.points, spacing) for name, own in proposal.contours.items()}
    spreads = {name: own.spread * spacing[0] for name, own in proposal.contours.items()}
    changed, area_doubt = set(), proposal.area_doubt
    for name in (name for name in walls if any(pin.structure == name for pin in pins)):
        own = np.array([pin[:3] for pin in pins if pin.structure == name], float)
        frames, points = own[:, 0].astype(int), as_curves(own[:, 1:], spacing)
        curves, spread = _in_every_frame(walls[name], spreads[name], points, sequence)
        turn, shift = far_move(curves, frames, points)
        if shift:
            # What was sure of the wall where it lay says nothing of it here.
            spread = np.maximum(spread, _drawn_spread(curves))
        wall = bent(turn * curves + shift, spread, frames, points)
        if name == CAVITY:
            area_doubt = wall.area_doubt
            for other in walls.keys() - {name}:
                walls[other] = _following(
                    turn * walls[other] + shift, turn * curves + shift, wall.curves
                )
                changed.add(other)
        walls[name], spreads[name] = wall.curves, wall.spread
        changed.add(name)
    found = {name: _contours(walls[name], spreads[name], sequence) for name in changed}
    if CAVITY in found:
        found[CAVITY] = _with_hinges(found[CAVITY], proposal.contours[CAVITY], spacing)
    before = proposal.contours[CAVITY].pixels
    return replace(
        _repainted(sequence, proposal, found),
        notes=(*proposal.notes, f"measured with {len(pins)} pin{'s' * (len(pins) > 1)}"),
        proposed_areas=before if before.all() else None,
        area_doubt=area_doubt,
    )


def traced(sequence: Sequence, traces: Mapping[int, np.ndarray], pins: list[Pin]) -> Segmentation:
    """The cavity in those frames alone, from each one's (point, 2) points and its own pins."""
    spacing, outlines = sequence.spacing, []
    for frame, given in traces.items():
        points = as_curves(given, spacing)
        curve = outline_through(points, apical=sequence.view in APICAL_VIEWS)[None]
        if own := [pin[1:3] for pin in pins if (pin.frame, pin.structure) == (frame, CAVITY)]:
            added = as_curves(np.array(own), spacing)
            # A pin beside one of the tracing's points takes that point's place.
            reach = _ATTACHED_RADII * np.sqrt(area(curve)[0] / np.pi)
            points = np.append(points[np.abs(points[:, None] - added).min(axis=1) > reach], added)
            curve = bent(curve, _drawn_spread(curve), np.zeros(len(points), int), points).curves
        outlines.append((frame, as_points(curve[0], spacing)))
    count = len(sequence.frames)
    cavity = no_contours(count).with_outlines(outlines, spacing)
    labels = np.zeros(sequence.frames.shape, np.uint8)
    empty = Segmentation(labels, (CAVITY,), np.full(count, np.nan), BY_HAND)
    return replace(_repainted(sequence, empty, {CAVITY: cavity}), corrected=tuple(sorted(traces)))


def pins_along(tracing: Segmentation, count: int) -> list[Pin]:
    """That many on each of its frames, evenly spaced."""
    cavity = tracing.contours[CAVITY]
    return [
        Pin(frame, point.real, point.imag)
        for frame in cavity.present.tolist()
        for point in evenly_spaced(as_curves(cavity.points[frame]), count).tolist()
    ]


def _drawn_spread(curves: np.ndarray) -> np.ndarray:
    return np.full(curves.shape, _DRAWN_SPREAD_RADII * np.sqrt(np.abs(area(curves)).mean() / np.pi))


def _in_every_frame(
    curves: np.ndarray, spread: np.ndarray, pins: np.ndarray, sequence: Sequence
) -> tuple[np.ndarray, np.ndarray]:
    """A frame with no wall takes the nearest frame's, or else a circle about the pins."""
    known = np.flatnonzero(np.isfinite(curves[:, 0]))
    if not len(known):
        least = 0.03 * min(np.multiply(sequence.frames.shape[1:], sequence.spacing))
        radius = max(np.abs(pins - pins.mean()).mean(), least)
        circle = pins.mean() + radius * np.exp(2j * np.pi * np.arange(POINTS) / POINTS)
        return np.tile(circle, (len(curves), 1)), np.full(curves.shape, 0.3 * radius)
    nearest = known[np.abs(np.arange(len(curves))[:, None] - known).argmin(axis=1)]
    return curves[nearest], spread[nearest]


def _following(other: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Another wall moves with the cavity's where the two touch, as they do at the mitral plane."""
    middle = len(other) // 2
    gaps = np.nan_to_num(np.abs(other[middle, :, None] - before[middle]), nan=np.inf)
    reach = _ATTACHED_RADII * np.sqrt(np.abs(area(before[middle])) / np.pi)
    shares = np.exp(-0.5 * np.minimum(gaps.min(axis=1) / reach, 9) ** 2)
    return other + shares * (after - before)[:, gaps.argmin(axis=1)]


def _contours(curves: np.ndarray, spread: np.ndarray, sequence: Sequence) -> Contours:
    last = np.subtract(sequence.frames.shape[1:], 0.5)
    points = np.clip(as_points(curves, sequence.spacing), -0.5, last)
    return Contours(points, spread / sequence.spacing[0])


def _with_hinges(after: Contours, before: Contours, spacing: tuple[float, float]) -> Contours:
    """Where pins have bent the mitral plane, its ends no longer show in the outline. They then
    move with the wall beside them."""
    if before.hinges is None:
        return after
    old, new, hinges = (as_curves(p, spacing) for p in (before.points, after.points, before.hinges))
    nearest = np.nan_to_num(np.abs(old[:, None] - hinges[..., None])).argmin(axis=-1)
    carried = hinges + np.take_along_axis(new - old, nearest, axis=1)
    found = hinges_of(new)
    lost = np.abs(found - carried).max(axis=1) > _HINGE_SLACK * np.abs(np.diff(carried)[:, 0])
    return replace(after, hinges=as_points(np.where(lost[:, None], carried, found), spacing))


def _repainted(sequence: Sequence, result: Segmentation, new: dict[str, Contours]) -> Segmentation:
    """Where the walls of two structures meet, the pixels of both may change."""
    contours = {
        name: replace(own, pixels=np.empty(0, int)) for name, own in (result.contours | new).items()
    }
    kept = np.zeros(256, np.uint8)
    for label, name in enumerate(result.structures, 1):
        kept[label] = 0 if name in contours else label
    labels = kept[result.labels] if kept.any() else np.zeros(result.labels.shape, np.uint8)
    paint(labels, result.structures, contours)
    return with_contours(sequence, replace(result, labels=labels, contours=contours))

"""From a 3D Slicer segmentation's named and layered segments to labels 1, 2, 3..."""

import re
from collections.abc import Iterable

import numpy as np

from endotrace.data.sequence import CAVITY
from endotrace.errors import InputError
from endotrace.io.readers.raster import Segment
from endotrace.io.row import Row
from endotrace.io.structure_names import label_of_name

Chosen = dict[int, list[Segment]]
"""By label. A structure may have several segments, such as one for ED and one for ES."""

_DEFAULT_NAME = re.compile(r"(?:segment|label)[_ ]?(\d+)", re.IGNORECASE)


def traced_segments(segments: tuple[Segment, ...], row: Row) -> np.ndarray:
    """The row's cavity and structures, by name or else by value. The row's `label` overrules."""
    drawn = _drawn(segments)
    if not drawn:
        raise InputError("is empty: no frame is traced")
    chosen = _by_name(drawn, [name for name, _ in row.structures])
    free = [s for s in drawn if not any(s in found for k, found in chosen.items() if k > 1)]
    valued = [segment for segment in free if segment.value == row.label]
    if valued and not set(valued) & set(chosen.get(1, [])):
        chosen[1] = valued
    for label, (_, value) in enumerate(row.structures, 2):
        chosen.setdefault(label, [s for s in _left_over(drawn, chosen) if s.value == value])
    if 1 not in chosen and row.label is None:
        chosen[1] = _left_over(drawn, chosen)
    for label, name in enumerate((CAVITY, *dict(row.structures)), 1):
        found = chosen.get(label, [])
        named = all(label_of_name(s.name, dict(row.structures)) == label for s in found)
        if not found or (len(found) > 1 and not named):
            raise _which(name, drawn, "name that one so, or give a value that it alone has")
    return _painted(chosen, segments[0].layer.shape)


def corrected_segments(segments: tuple[Segment, ...], structures: tuple[str, ...]) -> np.ndarray:
    """A method's mask that went through Slicer. `structures` names its labels, cavity first."""
    drawn = _drawn(segments)
    chosen = _by_name(drawn, structures[1:])
    layered = _is_layered(segments)
    cavity_known = 1 in chosen
    for segment in sorted(_left_over(drawn, chosen), key=lambda s: not _DEFAULT_NAME.match(s.name)):
        # Slicer names each segment after the label it came from, and renumbers those it moves.
        default = _DEFAULT_NAME.fullmatch(segment.name)
        label = int(default[1]) if default and layered else segment.value
        if len(drawn) == len(structures) == 1:
            label = 1
        unwanted = label in chosen or label > (len(structures) or 255)
        if unwanted and not default and cavity_known:
            continue  # An addition, such as an epicardium.
        if label in chosen or not 0 < label < 256:
            raise _which(CAVITY, drawn, "name each after its structure")
        chosen[label] = [segment]
        cavity_known |= label == 1 and bool(default or not layered)
    return _painted(chosen, segments[0].layer.shape)


def _drawn(segments: Iterable[Segment]) -> list[Segment]:
    return [segment for segment in segments if (segment.layer == segment.value).any()]


def _is_layered(segments: Iterable[Segment]) -> bool:
    return len({id(segment.layer) for segment in segments}) > 1


def _by_name(segments: list[Segment], further: Iterable[str]) -> Chosen:
    chosen: Chosen = {}
    for segment in segments:
        if label := label_of_name(segment.name, further):
            chosen.setdefault(label, []).append(segment)
    return chosen


def _left_over(segments: list[Segment], chosen: Chosen) -> list[Segment]:
    return [s for s in segments if not any(s in found for found in chosen.values())]


def _which(structure: str, segments: list[Segment], fix: str) -> InputError:
    listed = ", ".join(f"{s.name!r} (value {s.value})" for s in segments[:10])
    layers = ", in overlapping layers," * _is_layered(segments)
    return InputError(f"it is unclear which of its segments {listed}{layers} is {structure}; {fix}")


def _painted(chosen: Chosen, shape: tuple[int, ...]) -> np.ndarray:
    """The cavity goes on last, since an epicardial segment covers it."""
    labels = np.zeros(shape, np.uint8)
    for label in sorted(chosen, reverse=True):
        taken = np.zeros(len(labels), bool)
        for segment in chosen[label]:
            inside = segment.layer == segment.value
            if (twice := taken & inside.any(axis=(1, 2))).any() and label == 1:
                names = " and ".join(repr(other.name) for other in chosen[label])
                raise InputError(
                    f"its segments {names} each trace the cavity in {twice.sum()} of its frames; "
                    "keep one, or rename the other"
                )
            taken |= inside.any(axis=(1, 2))
            labels[inside] = label
    return labels

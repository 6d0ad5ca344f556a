"""What ITK leaves unread in an NRRD header: units, and 3D Slicer's segments and sequences."""

import re

import numpy as np

from endotrace.io.readers.timing import MS_PER_UNIT

_SEGMENT_KEY = re.compile(r"Segment(\d+)_")
_INDEX_KEY = re.compile(r"axis \d index values|MultiVolume\.FrameLabels")
_SHORTEST_STEP_IN_MS = 5


class NrrdHeader:
    """From the header's text and its key-value pairs. A MetaImage header gives nothing."""

    def __init__(self, text: bytes, pairs: dict[str, str]) -> None:
        self._text = text.decode(errors="replace")
        self._pairs = pairs

    @property
    def has_list(self) -> bool:
        return bool({"list", "time"} & set(self._field("kinds").lower().split()))

    def length_units(self) -> list[str]:
        """Of x and y, or of both, or none."""
        units = self._quoted("space units") or self._quoted("units")
        return [unit for unit in units if unit.lower() not in MS_PER_UNIT][:2]

    def segments(self, layers: int, file_name: str) -> list[tuple[str, int, int]]:
        """The name, label value and layer of each. Before Slicer 4.11, each had its own layer."""
        numbers = sorted({int(key[1]) for key in map(_SEGMENT_KEY.match, self._pairs) if key})
        if not numbers and layers > 1 and file_name.lower().endswith(".seg.nrrd"):
            numbers = list(range(layers if self.has_list else 0))
        return [
            (
                self._pairs.get(f"Segment{k}_Name", f"Segment_{k + 1}"),
                int(self._pairs.get(f"Segment{k}_LabelValue", 1)),
                int(self._pairs.get(f"Segment{k}_Layer", k)),
            )
            for k in numbers
        ]

    def index_values(self) -> list[float]:
        """Of a sequence's frames. Those that are words count as their places."""
        text = next((v for key, v in self._pairs.items() if _INDEX_KEY.fullmatch(key)), "")
        words = text.replace(",", " ").split()
        try:
            return [float(word) for word in words]
        except ValueError:
            return [float(place) for place in range(len(words))]

    def ms_per_index(self, values: list[float]) -> float:
        """0 if the index is not a time."""
        units = self._quoted("units") + self._quoted("space units")
        units.append(self._pairs.get("MultiVolume.FrameIdentifyingDICOMTagUnits", ""))
        if stated := [MS_PER_UNIT[unit] for unit in map(str.lower, units) if unit in MS_PER_UNIT]:
            return stated[0]
        if not values or "time" not in map(str.lower, self._quoted("labels")):
            return 0
        # Slicer's default is seconds, but no clip has its frames this many seconds apart.
        in_ms = len(values) > 1 and np.diff(sorted(values)).min() >= _SHORTEST_STEP_IN_MS
        return 1 if in_ms else 1000

    def _field(self, name: str) -> str:
        found = re.search(rf"^{name}: (.*)", self._text, re.MULTILINE)
        return found[1] if found else ""

    def _quoted(self, name: str) -> list[str]:
        return [word for word in re.findall(r'"([^"]*)"', self._field(name)) if word]

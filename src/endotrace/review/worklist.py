"""One line for each clip. A page asks only for those that have changed since it last looked."""

import threading
from collections.abc import Iterable

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.figures import clip_figures
from endotrace.io.row import Row
from endotrace.review.scene import Json, finite

_BLANK: Json = {"ef": None, "fac": None, "flags": (), "problem": ""}


class Worklist:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._lines: list[Json] = [
            {"index": index, "id": row.id, "view": row.view, "status": "waiting", "doubt": None}
            | _BLANK
            | {"version": 1}
            for index, row in enumerate(rows)
        ]
        self._version = 1
        self._lock = threading.Lock()

    def since(self, version: int) -> Json:
        with self._lock:
            lines = [line for line in self._lines if line["version"] > version]
            return {"version": self._version, "lines": lines}

    def is_waiting(self, index: int) -> bool:
        return bool(self._lines[index]["status"] == "waiting")

    def measured(self, index: int, clip: ClipMeasurement) -> None:
        if not (clip.areas > 0).any() and clip.status != "rejected":
            self.unmeasured(index, "untraced", view=clip.view)
            return
        figures = clip_figures(clip)
        line = {name: finite(figures.get(f"{name}_percent")) for name in ("ef", "fac")}
        flags = clip.flags if (clip.areas > 0).sum() > 1 else ()
        # A clip keeps its place in the list while a person works on it.
        if clip.status == "proposed" or self._lines[index]["doubt"] is None:
            line["doubt"] = finite(clip.doubt)
        self._change(index, line | {"view": clip.view, "status": clip.status, "flags": flags})

    def unmeasured(self, index: int, status: str, **more: str) -> None:
        self._change(index, {"status": status, "doubt": None} | more)

    def _change(self, index: int, changes: Json) -> None:
        with self._lock:
            if (line := self._lines[index] | _BLANK | changes) != self._lines[index]:
                self._version += 1
                self._lines[index] = line | {"version": self._version}

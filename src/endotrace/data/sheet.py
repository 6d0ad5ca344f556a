"""The sample sheet."""

import csv
from dataclasses import dataclass
from pathlib import Path

from endotrace.data.row import Row
from endotrace.data.sequence import Clicks
from endotrace.data.views import normal_view


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: tuple[Row, ...]

    @property
    def has_split(self) -> bool:
        return any(row.split for row in self.rows)

    @property
    def training_rows(self) -> tuple[Row, ...]:
        return tuple(r for r in self.rows if (r.split == "train" if self.has_split else r.traced))

    @property
    def test_rows(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.split != "train")


def row_for_clip(path: Path | str) -> Row:
    name = Path(path).name.split(".")[0]
    return Row(name, Path(path).absolute(), name)


def read_sheet(path: Path | str, *, require_files: bool = True) -> Sheet:
    path = Path(path).absolute()
    rows = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        for c in csv.DictReader(file):
            image, mask = path.parent / c.pop("image"), c.pop("mask", "")
            name = c.pop("id", "") or image.name.split(".")[0]
            keys = "label es_frame ed_frame spacing_y_mm spacing_x_mm centre_y centre_x toward_y toward_x"
            label, es, ed, sy, sx, cy, cx, ty, tx = (
                float(v) if (v := c.pop(k, "")) else None for k in keys.split()
            )
            pairs = [p.split("=") for p in c.pop("structures", "").split()]
            rows.append(
                Row(
                    name,
                    image,
                    c.pop("subject", "") or name,
                    normal_view(c.pop("view", "")),
                    c.pop("split", ""),
                    path.parent / mask if mask else None,
                    label=label and int(label),
                    structures=tuple((n, int(v)) for n, v in pairs),
                    es_frame=es and int(es) - 1,
                    ed_frame=ed and int(ed) - 1,
                    spacing_mm=sy and (sy, sx),
                    clicks=None
                    if cx is None
                    else Clicks((cy, cx), None if tx is None else (ty, tx)),
                    extra=c,
                )
            )
    return Sheet(path, tuple(rows))

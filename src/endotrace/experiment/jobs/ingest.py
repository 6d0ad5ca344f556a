"""Read one row of the sheet into HDF5: the clip and its tracing, in separate files."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.data.row import Row
from endotrace.data.sheet import read_sheet


@dataclass(frozen=True)
class Ingest:
    row: Row
    pending_sheet: Path | None = None
    """A sheet that did not exist when the run was planned; the row is then read from it."""

    @property
    def inputs(self) -> list[Path]:
        return [self.pending_sheet] if self.pending_sheet else []

    def run(self, *outputs: Path) -> None:
        from endotrace.data.loading import load_sequence, load_tracing

        row = self.row
        if self.pending_sheet:
            row = next(r for r in read_sheet(self.pending_sheet).rows if r.id == self.row.id)
        sequence = load_sequence(row)
        tracing = load_tracing(row, sequence) if row.traced else None
        store.save(sequence, outputs[0])
        store.save(tracing, outputs[1])
        print(f"{row.id}: {sequence.frames.shape}, in {sequence.unit}", *sequence.notes, sep="\n")

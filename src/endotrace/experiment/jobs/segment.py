"""Segment a test sequence, or a batch of them. No tracing is among the inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.experiment.outcome import StoredModel


@dataclass(frozen=True)
class Segment:
    model: StoredModel
    sequences: list[Path]

    @property
    def inputs(self) -> list[Path]:
        return [self.model.basis_file, *self.model.part_files.values(), *self.sequences]

    def run(self, *outputs: Path) -> None:
        store.save_each(self._segmentations(), outputs[0])

    def _segmentations(self) -> Iterator[Segmentation]:
        model = self.model.load()
        for path in self.sequences:
            sequence = store.load(Sequence, path)
            segmentation = model.segment(sequence)
            print(sequence.id, f"converged: {segmentation.converged}", *segmentation.flags)
            yield segmentation

"""One test sequence segmented by one method: what tables and figures are made from."""

from dataclasses import dataclass
from pathlib import Path

from endotrace.data import store
from endotrace.data.sequence import Segmentation, Sequence, Tracing
from endotrace.data.working import WorkingCase
from endotrace.methods.catalogue import training_stages
from endotrace.methods.segmenting import ViewModel
from endotrace.methods.training import Basis
from endotrace.settings.method import Settings


@dataclass(frozen=True)
class StoredModel:
    """The files that hold one method's stages for one fold and view."""

    settings: Settings
    basis_file: Path
    cases_file: Path
    part_files: dict[str, Path]

    @property
    def files(self) -> list[Path]:
        return [self.basis_file, self.cases_file, *self.part_files.values()]

    def load(self) -> ViewModel:
        parts = {
            stage.name: store.load(stage.output_type, self.part_files[stage.name])
            for stage in training_stages(self.settings)
        }
        return ViewModel(self.settings, store.load(Basis, self.basis_file), parts)

    def training_cases(self) -> list[WorkingCase]:
        return store.load(list[WorkingCase], self.cases_file)


@dataclass(frozen=True)
class Outcome:
    method: str
    repeat: int
    """Which of the repeated splits, from 1."""
    fold: int
    """From 1, counted across repeats. A single split is one fold."""
    id: str
    subject: str
    columns: dict[str, str]
    """The sheet's view and further columns, to carry into tables."""
    model: StoredModel
    sequence_file: Path
    tracing_file: Path | None
    segmentation_file: Path
    batch_index: int = 0
    """Which of the segmentations in that file."""

    @property
    def files(self) -> list[Path]:
        traced = [self.tracing_file] if self.tracing_file else []
        return [self.sequence_file, self.segmentation_file, *traced]

    def sequence(self) -> Sequence:
        return store.load(Sequence, self.sequence_file)

    def tracing(self) -> Tracing | None:
        return store.load(Tracing, self.tracing_file) if self.tracing_file else None

    def segmentation(self) -> Segmentation:
        return store.load(Segmentation, self.segmentation_file, self.batch_index)

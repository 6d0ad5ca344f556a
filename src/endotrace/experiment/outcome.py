"""One test sequence segmented by one method: what tables and figures are made from."""

from collections import UserDict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from endotrace.data.sequence import Segmentation, Sequence, Tracing
from endotrace.experiment.stored import stored_model
from endotrace.io import store
from endotrace.methods.segmenting import ViewModel
from endotrace.settings.method import Settings


@dataclass(frozen=True)
class StoredModel:
    """The files that hold one method's stages for one fold and view."""

    settings: Settings
    basis_file: Path
    part_files: dict[str, Path]

    @property
    def files(self) -> list[Path]:
        return [self.basis_file, *self.part_files.values()]

    def load(self) -> ViewModel:
        return stored_model(self.settings, self.basis_file, self.part_files.values())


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


class Outcomes(UserDict[str, list[Outcome]]):
    """By method. Snakemake would record a plain dict's text, and rerun on any change in it."""

    def of(self, methods: Iterable[str]) -> "Outcomes":
        """Those of `methods` that the run has."""
        return Outcomes({method: self[method] for method in methods if method in self})

    @property
    def everyone(self) -> list[Outcome]:
        return [outcome for listed in self.values() for outcome in listed]

    @property
    def files(self) -> list[Path]:
        """Their clips, tracings, segmentations and models."""
        files = (path for one in self.everyone for path in (*one.files, *one.model.files))
        return list(dict.fromkeys(files))

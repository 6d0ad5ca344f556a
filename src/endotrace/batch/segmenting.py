"""Segmenting many clips into one folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from endotrace.batch import receipts
from endotrace.batch.failures import Failure, explain, naming
from endotrace.batch.receipts import Receipt, read_receipt, receipt_path
from endotrace.batch.workers import each_result
from endotrace.data import store
from endotrace.data.loading import load_sequence
from endotrace.data.names import folded
from endotrace.data.row import Row
from endotrace.errors import InputError
from endotrace.evaluation.measurements import ClipMeasurement, measure_clip, measurement_table
from endotrace.methods.model import Model
from endotrace.methods.model_file import load_model
from endotrace.outputs.clip import TABLE, clip_files, write_clip_outputs
from endotrace.outputs.protection import check_outputs, sweep_partial_files
from endotrace.outputs.table import write_csv


@dataclass(frozen=True)
class Done:
    measurement: ClipMeasurement
    reused: bool


@dataclass(frozen=True)
class Batch:
    """One model and one set of options, writing to one folder."""

    model_file: Path
    folder: Path
    clicks: bool
    movies: bool
    recipe: str

    @classmethod
    def open(cls, model_file: Path, folder: Path, *, clicks: bool, movies: bool) -> "Batch":
        recipe = receipts.recipe_digest(model_file, clicks=clicks)
        _model(model_file, recipe)
        return cls(model_file, folder, clicks, movies, recipe)

    def check(self, rows: Sequence[Row], inputs: Sequence[Path]) -> None:
        """Refuse to replace an input, or any file that an earlier run did not make."""
        check_outputs(self._outputs(rows), [self.model_file, *inputs])
        marks = {self.folder / TABLE: self.folder / receipts.FOLDER}
        for row in rows:
            files = clip_files(self.folder, row.id)
            marks |= dict.fromkeys(files, receipt_path(self.folder, row.id))
        for path, mark in marks.items():
            if path.exists() and not mark.exists():
                raise InputError(
                    f"{path}: `endotrace segment` did not make this file and will not replace it; "
                    "choose another --out"
                )

    def run(
        self, rows: Sequence[Row], jobs: int, report: Callable[[Row, Done | Failure], None]
    ) -> list[Done | Failure]:
        """Results in the order of `rows`; `report` hears of each as it comes."""
        results: dict[str, Done | Failure] = {}
        try:
            for row, result in each_result(self.attempt, rows, jobs):
                died = Failure(f"{row.image}: the worker process died, perhaps for lack of memory")
                results[row.id] = result or died
                report(row, results[row.id])
        finally:
            sweep_partial_files(self._outputs(rows))
        return [results[row.id] for row in rows]

    def attempt(self, row: Row) -> Done | Failure:
        try:
            return self._segment(row)
        except Exception as error:
            return Failure(explain(error, row.image))

    def finish(
        self, rows: Sequence[Row], results: Sequence[Done | Failure], *, keep_others: bool
    ) -> None:
        """Write the table. With `keep_others` it also lists the folder's other clips."""
        clips = {}
        for path in sorted((self.folder / receipts.FOLDER).glob("*.h5")) if keep_others else ():
            receipt = read_receipt(path)
            if receipt and receipt.recipe == self.recipe:
                clips[receipt.measurement.id] = receipt.measurement
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, Failure):
                # An older mask must not pass for this run's.
                self._discard(row)
                clips[row.id] = _unmeasured(row, result)
            else:
                clips[row.id] = replace(result.measurement, columns=row.extra)
        with naming(self.folder / TABLE):
            write_csv(measurement_table(list(clips.values())), self.folder / TABLE)

    def _segment(self, row: Row) -> Done:
        model = _model(self.model_file, self.recipe)
        sequence = load_sequence(row if self.clicks else replace(row, clicks=None))
        if not sequence.view and len(model.views) == 1 and (view := next(iter(model.views))):
            note = f"its view was taken to be the model's, {view}"
            sequence = replace(sequence, view=view, notes=(*sequence.notes, note))
        files = clip_files(self.folder, row.id)
        wanted = [path for path in files if self.movies or path != files.movie]
        path, digest = receipt_path(self.folder, row.id), receipts.clip_digest(sequence)
        old = read_receipt(path)
        if old and (old.recipe, old.clip) == (self.recipe, digest) and old.covers(wanted):
            return Done(old.measurement, reused=True)

        segmentation = model.segment(sequence)
        trained_on = folded(row.subject) in map(folded, model.subjects)
        measurement = measure_clip(sequence, segmentation, columns=row.extra, trained_on=trained_on)
        self._discard(row)
        (self.folder / TABLE).unlink(missing_ok=True)
        try:
            # An empty receipt marks the outputs as ours, should the run be killed among them.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            write_clip_outputs(self.folder, sequence, segmentation, movie=self.movies)
            checksums = {file.name: receipts.checksum(file) for file in wanted}
            receipt = Receipt(self.recipe, digest, checksums, segmentation.structures, measurement)
            store.save(receipt, path)
        except OSError as error:
            self._discard(row)
            raise InputError(explain(error, files.mask)) from None
        return Done(measurement, reused=False)

    def _files_of(self, row: Row) -> list[Path]:
        return [*clip_files(self.folder, row.id), receipt_path(self.folder, row.id)]

    def _outputs(self, rows: Sequence[Row]) -> list[Path]:
        return [self.folder / TABLE, *(path for row in rows for path in self._files_of(row))]

    def _discard(self, row: Row) -> None:
        for path in self._files_of(row):
            path.unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _model(path: Path, recipe: str) -> Model:
    """Loaded once in each process; `recipe` tells apart the files that a path has held."""
    return load_model(path)


def _unmeasured(row: Row, failure: Failure) -> ClipMeasurement:
    nothing = np.empty(0)
    return ClipMeasurement(
        *(row.id, row.subject, row.view, "", nothing, nothing, nothing, ()),
        flags=("failed",),
        notes=(failure.message,),
        columns=row.extra,
    )

"""Segmenting many clips into one folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from endotrace.batch import receipts
from endotrace.batch.corrections import corrected_segmentation
from endotrace.batch.failures import Failure, explain, naming
from endotrace.batch.folder import ASIDE, ClipOutputs, not_ours
from endotrace.batch.receipts import Receipt, checksum, receipt_path
from endotrace.batch.table import failed_clip, other_clips
from endotrace.batch.workers import each_result
from endotrace.clinical.measurements import measurement_table
from endotrace.clinical.measuring import ClipMeasurement, measure_clip
from endotrace.data import sequence as clips
from endotrace.errors import InputError
from endotrace.io import store
from endotrace.io.loading import load_sequence
from endotrace.io.names import folded
from endotrace.io.row import Row
from endotrace.methods.model import Model
from endotrace.methods.model_file import load_model
from endotrace.outputs.clip import TABLE, clip_files, write_clip_outputs
from endotrace.outputs.protection import check_outputs, sweep_partial_files
from endotrace.outputs.table import write_csv


@dataclass(frozen=True)
class Done:
    measurement: ClipMeasurement
    reused: bool
    kept: tuple[Path, ...]
    """The outputs that the user has edited."""
    omitted: tuple[str, ...]
    """The structures of the training sheet that the method does not give."""


@dataclass(frozen=True)
class Batch:
    """One model and one set of options, writing to one folder."""

    model_file: Path
    folder: Path
    sheet: Path | None
    clicks: bool
    movies: bool
    recipe: str

    @classmethod
    def open(
        cls,
        model_file: Path,
        folder: Path,
        *,
        sheet: Path | None = None,
        clicks: bool,
        movies: bool,
    ) -> "Batch":
        recipe = receipts.recipe_digest(model_file, clicks=clicks)
        _model(model_file, recipe)
        return cls(model_file, folder, sheet, clicks, movies, recipe)

    def check(self, rows: Sequence[Row], inputs: Sequence[Path]) -> None:
        """Refuse to replace an input, another clip's outputs, or a file that no run made."""
        check_outputs(self._outputs(rows), [self.model_file, *inputs])
        if (self.folder / TABLE).exists() and not (self.folder / receipts.FOLDER).exists():
            raise not_ours(self.folder / TABLE)
        for row in rows:
            outputs = ClipOutputs(self.folder, row.id)
            receipt = outputs.checked_receipt()
            if receipt and outputs.has_mask() and self._is_another_clip(row, receipt):
                raise InputError(
                    f"{outputs.files.mask}: belongs to another clip than {row.image}; "
                    "choose another --out, or give the clips their own ids in a sheet"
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

    def finish(self, rows: Sequence[Row], results: Sequence[Done | Failure]) -> dict[str, int]:
        """Write the table, with the folder's other clips. Return counts of clips, by remark."""
        others, left_out = other_clips(self.folder, {r.id for r in rows}, self.recipe, self.sheet)
        measured, moved = [], 0
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, Failure):
                # An older mask must not pass for this run's.
                moved += ClipOutputs(self.folder, row.id).set_aside()
                measured.append(failed_clip(row, result, self.folder))
            else:
                measured.append(replace(result.measurement, columns=row.extra))
        with naming(self.folder / TABLE):
            write_csv(measurement_table(others + measured), self.folder / TABLE)
        return {
            f"failed, whose earlier outputs wait in {self.folder / ASIDE}": moved,
            "of earlier runs also in the table": len(others),
            "of earlier runs left out of the table: no longer in the sheet, or made with another "
            "model, options or version": left_out,
        }

    def _segment(self, row: Row) -> Done:
        model = _model(self.model_file, self.recipe)
        sequence = self._load(row, model)
        learned = model.for_view(sequence).basis.structures
        outputs = ClipOutputs(self.folder, row.id)
        outputs.bring_back()
        receipt, mask = outputs.receipt(), outputs.files.mask
        edited = outputs.edited(receipt)
        wanted = [path for path in outputs.files if self.movies or path != outputs.files.movie]
        digests = receipts.pixel_digest(sequence), receipts.description_digest(sequence)
        if (
            receipt
            and (receipt.recipe, receipt.pixels, receipt.description) == (self.recipe, *digests)
            and receipt.covers(path for path in wanted if path not in edited)
            and receipt.measured_mask == checksum(mask)
        ):
            omitted = learned[len(receipt.structures) :]
            return Done(receipt.measurement, True, tuple(edited), omitted)

        if receipt and mask in edited:
            result, flags = corrected_segmentation(mask, sequence, receipt), receipt.flags
        else:
            result = model.segment(sequence)
            flags = result.flags
        trained_on = folded(row.subject) in map(folded, model.subjects)
        measurement = measure_clip(sequence, result, columns=row.extra, trained_on=trained_on)
        with naming(mask):
            (self.folder / TABLE).unlink(missing_ok=True)
            outputs.clear()
            try:
                write_clip_outputs(self.folder, sequence, result, movie=self.movies, keep=edited)
            except Exception:
                outputs.clear()
                raise
            receipt = Receipt(
                recipe=self.recipe,
                sources=self._sources(row),
                pixels=digests[0],
                description=digests[1],
                checksums={path.name: edited.get(path) or checksum(path) for path in wanted},
                measured_mask=checksum(mask),
                structures=result.structures,
                flags=flags,
                measurement=measurement,
            )
            store.save(receipt, outputs.receipt_file)
        return Done(measurement, False, tuple(edited), learned[len(result.structures) :])

    def _load(self, row: Row, model: Model) -> clips.Sequence:
        sequence = load_sequence(row if self.clicks else replace(row, clicks=None))
        if not sequence.view and len(model.views) == 1 and (view := next(iter(model.views))):
            note = f"its view was taken to be the model's, {view}"
            return replace(sequence, view=view, notes=(*sequence.notes, note))
        return sequence

    def _sources(self, row: Row) -> tuple[str, ...]:
        return tuple(receipts.path_digest(path) for path in (row.image, self.sheet) if path)

    def _is_another_clip(self, row: Row, receipt: Receipt) -> bool:
        """A sheet may point an id at a new file, and a clip may move; nothing else takes an id."""
        if set(self._sources(row)) & set(receipt.sources):
            return False
        try:
            return receipts.pixel_digest(load_sequence(row)) != receipt.pixels
        except InputError:
            return False  # It will fail in its turn, which replaces nothing.

    def _outputs(self, rows: Sequence[Row]) -> list[Path]:
        files = (path for row in rows for path in clip_files(self.folder, row.id))
        return [self.folder / TABLE, *files, *(receipt_path(self.folder, row.id) for row in rows)]


@lru_cache(maxsize=1)
def _model(path: Path, recipe: str) -> Model:
    """Loaded once in each process; `recipe` tells apart the files that a path has held."""
    return load_model(path)

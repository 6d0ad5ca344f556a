"""The keyed jobs of a run, from the sheet to each method's scores.

A job's name ends in the key of its settings, its sources and its inputs' names. So methods,
folds and runs share whatever they have in common, and a stale file can never be picked up.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from endotrace.data.row import Row
from endotrace.data.subjects import sampled_subjects
from endotrace.errors import InputError
from endotrace.experiment.cohort import cohort_of, slug
from endotrace.experiment.folds import Fold, folds_of
from endotrace.experiment.jobs.prepare import Prepare
from endotrace.experiment.jobs.score import Score
from endotrace.experiment.jobs.segment import Segment
from endotrace.experiment.jobs.train import Train
from endotrace.experiment.keys import key_of
from endotrace.experiment.outcome import Outcome, StoredModel
from endotrace.methods.catalogue import (
    check_installed,
    segmenter_of,
    training_stages,
    used_settings,
)
from endotrace.methods.serving import serving_view
from endotrace.settings.method import Settings
from endotrace.settings.run import RunConfig


class Plan:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.work = config.work_folder
        self.methods = config.method_settings()
        self.cohort = cohort_of(config)
        self.folds = folds_of(self.cohort.rows, config)
        self.prepare: dict[str, Prepare] = {}
        self.train: dict[str, Train] = {}
        self.segment: dict[str, Segment] = {}
        self.score: dict[str, Score] = {}
        self.outcomes: dict[str, list[Outcome]] = {}
        self.score_files: dict[str, Path] = {}
        for variant, changed in config.changed_settings().items():
            refuse_idle_changes(variant, changed, self.methods[variant])
        for method, settings in self.methods.items():
            check_installed(settings)
            self.outcomes[method] = [o for fold in self.folds for o in self._test(method, fold)]
            self.score_files[method] = self._score(method)

    def _files(self, row: Row) -> tuple[Path, Path]:
        name = self.cohort.names[row.id]
        return self.work / f"sequences/{name}.h5", self.work / f"tracings/{name}.h5"

    def _test(self, method: str, fold: Fold) -> Iterator[Outcome]:
        settings = self.methods[method]
        subjects = (row.subject for row in fold.training)
        kept = sampled_subjects(subjects, settings.training.subjects, settings.seed)
        training = [row for row in fold.training if row.subject in kept]
        views = {row.view for row in training}
        by_view: dict[str, list[Row]] = {}
        for row in fold.test:
            view = serving_view(row.view, views, f"{row.id}, in fold {fold.number}")
            by_view.setdefault(view, []).append(row)
        for view, rows in by_view.items():
            examples = [row for row in training if row.view == view]
            if len({row.subject for row in examples}) < 2:
                which = f"view {view}" if view else "the rows with no view"
                raise InputError(f"fold {fold.number} has only 1 subject to train {which} on")
            model = self._model(examples, settings)
            yield from self._segment(method, fold, model, rows)

    def _model(self, training: list[Row], settings: Settings) -> StoredModel:
        names = [self.cohort.names[row.id] for row in training]
        basis = key_of([Prepare.__module__], names, settings.grid.model_dump())
        self.prepare[basis] = Prepare([self._files(row) for row in training], settings.grid)
        cases = self.work / f"training/{basis}/cases.h5"
        parts: dict[str, Path] = {}
        for stage in training_stages(settings):
            needs = {need: parts[need.name] for need in stage.needs}
            depends = settings.values_of(stage.all_reads), basis, _stems(needs.values())
            name = f"{stage.name}-{key_of({Train.__module__, *stage.modules}, *depends)}"
            self.train[name] = Train(stage, settings, cases, needs)
            parts[stage.name] = self.work / f"stages/{name}.h5"
        return StoredModel(settings, cases.with_name("basis.h5"), cases, parts)

    def _segment(
        self, method: str, fold: Fold, model: StoredModel, rows: list[Row]
    ) -> Iterator[Outcome]:
        segmenter = segmenter_of(model.settings)
        modules = {Segment.__module__, *segmenter.modules}
        values = model.settings.values_of({"seed", "start", *segmenter.all_reads})
        model_key = key_of(modules, segmenter.function, values, _stems(model.part_files.values()))
        for first in range(0, len(rows), self.config.batch):
            batch = rows[first : first + self.config.batch]
            sequences = [self._files(row)[0] for row in batch]
            name = f"{slug(batch[0].id)}-{key_of((), model_key, _stems(sequences))}"
            self.segment[name] = Segment(model, sequences)
            for index, row in enumerate(batch):
                sequence_file, tracing_file = self._files(row)
                yield Outcome(
                    method=method,
                    repeat=fold.repeat,
                    fold=fold.number,
                    id=row.id,
                    subject=row.subject,
                    columns={**({"view": row.view} if row.view else {}), **row.extra},
                    model=model,
                    sequence_file=sequence_file,
                    tracing_file=tracing_file if row.traced else None,
                    segmentation_file=self.work / f"segmentations/{name}.h5",
                    batch_index=index,
                )

    def _score(self, method: str) -> Path:
        outcomes = self.outcomes[method]
        listed = [(o.repeat, o.fold, o.columns, o.segmentation_file.stem) for o in outcomes]
        name = f"{slug(method)}-{key_of([Score.__module__], method, listed)}"
        self.score[name] = Score(outcomes)
        return self.work / f"scores/{name}.h5"


def refuse_idle_changes(variant: str, changed: list[str], settings: Settings) -> None:
    """A change that the method never reads would pass for an ablation with no effect."""
    used = [*used_settings(settings), "corrective.stages"]
    for name in changed:
        if not any(f"{name}.".startswith(f"{other}.") for other in used):
            raise InputError(f"{variant}: its method does not use the setting '{name}'")


def _stems(paths: Iterable[Path]) -> list[str]:
    return [path.stem for path in paths]

"""Reading the work folder's files, as the rules hand them over."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from endotrace.data.sequence import Sequence, Tracing
from endotrace.data.working import WorkingCase
from endotrace.io import store
from endotrace.methods.catalogue import training_stages
from endotrace.methods.segmenting import ViewModel
from endotrace.methods.stage import Stage
from endotrace.methods.training import Basis, Example
from endotrace.settings.method import Settings

File = Path | str


def listed_examples(
    training_list: File, sequences: Iterable[File], tracings: Iterable[File]
) -> list[Example]:
    """Those that the split names, in its order."""
    files = {Path(pair[0]).name: pair for pair in zip(sequences, tracings, strict=True)}
    names = Path(training_list).read_text(encoding="utf-8").split()
    return [partial(_example, *files[name]) for name in names]


def _example(sequence: File, tracing: File) -> tuple[Sequence, Tracing]:
    return store.load(Sequence, sequence), store.load(Tracing, tracing)


def train_stage(
    stage: Stage, settings: Settings, cases: File, needs: Iterable[File], out: File
) -> None:
    """Fit `stage` to the prepared `cases`, given the files of the stages that it needs."""
    print(stage.name, settings.values_of(sorted(stage.all_reads)))
    training = store.load(list[WorkingCase], cases)
    store.save(stage.fit(training, settings, _parts(stage.needs, needs)), out)


def stored_model(settings: Settings, basis: File, parts: Iterable[File]) -> ViewModel:
    return ViewModel(settings, store.load(Basis, basis), _parts(training_stages(settings), parts))


def _parts(stages: Iterable[Stage], files: Iterable[File]) -> dict[str, Any]:
    """A stage's file has the stage's name before its key."""
    named = {Path(file).stem.rpartition("-")[0]: file for file in files}
    return {stage.name: store.load(stage.output_type, named[stage.name]) for stage in stages}

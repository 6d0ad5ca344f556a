"""Choose one fold's working grid, and put its training sequences on it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from endotrace.data import store
from endotrace.data.sequence import Sequence, Tracing
from endotrace.methods.training import prepare
from endotrace.settings.common import GridSettings


@dataclass(frozen=True)
class Prepare:
    examples: list[tuple[Path, Path]]
    settings: GridSettings

    @property
    def inputs(self) -> list[Path]:
        return [path for example in self.examples for path in example]

    def run(self, *outputs: Path) -> None:
        basis, cases = prepare([partial(_load, *files) for files in self.examples], self.settings)
        store.save(basis, outputs[0])
        store.save(cases, outputs[1])
        print(basis)


def _load(sequence: Path, tracing: Path) -> tuple[Sequence, Tracing]:
    return store.load(Sequence, sequence), store.load(Tracing, tracing)

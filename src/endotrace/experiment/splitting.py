"""Writing down who trains and who is tested."""

from collections.abc import Iterable
from pathlib import Path

from endotrace.atomic import atomic_path
from endotrace.experiment.folds import Fold
from endotrace.io.sheet_writer import write_rows


def write_splits(folds: Iterable[Fold], path: Path | str) -> None:
    """One row for each clip of each fold."""
    rows = [
        [str(fold.repeat), str(fold.number), row.subject, row.id, split]
        for fold in folds
        for split, listed in (("train", fold.training), ("test", fold.test))
        for row in listed
    ]
    write_rows(Path(path), [["repeat", "fold", "subject", "id", "split"], *rows])


def write_training_lists(examples: list[list[str]], paths: list[Path | str]) -> None:
    """Each model's examples, as the names of their files in the work folder."""
    for names, path in zip(examples, paths, strict=True):
        with atomic_path(path) as partial:
            partial.write_text("\n".join(names), encoding="utf-8")

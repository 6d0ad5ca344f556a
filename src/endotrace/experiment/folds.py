"""Splitting a cohort by subject. One split is the one-fold case of cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass

from endotrace.data.subjects import shuffled
from endotrace.errors import InputError
from endotrace.io.row import Row
from endotrace.settings.run import RunConfig


@dataclass(frozen=True)
class Fold:
    number: int
    repeat: int
    training: tuple[Row, ...]
    test: tuple[Row, ...]


def folds_of(rows: tuple[Row, ...], config: RunConfig) -> list[Fold]:
    """Every fold of every repeat. Untraced rows that no fold tests join a repeat's first."""
    if config.split == "leave-one-out" and config.repeats > 1:
        raise InputError("repeats: leave-one-out has only one way to split, so it cannot repeat")
    folds: list[Fold] = []
    for repeat in range(1, config.repeats + 1):
        splits = list(_splits(rows, config, repeat))
        tested = {row.subject for _, test in splits for row in test}
        for index, (training, test) in enumerate(splits):
            left_over = [row for row in rows if not row.traced and row.subject not in tested]
            kept = {*test, *(left_over if index == 0 else ())}
            in_order = tuple(row for row in rows if row in kept)
            folds.append(Fold(len(folds) + 1, repeat, tuple(training), in_order))
    if not any(row.traced for fold in folds for row in fold.test):
        raise InputError(
            "no traced row is left to test on; to segment untraced clips alone, "
            "use `endotrace train` and `endotrace segment`"
        )
    return folds


def _splits(
    rows: tuple[Row, ...], config: RunConfig, repeat: int
) -> Iterator[tuple[list[Row], list[Row]]]:
    stated = {row.subject for row in rows if row.split == "train"}
    subjects = shuffled((row.subject for row in rows if row.traced), f"{config.seed} {repeat}")
    if config.split == "sheet":
        if not stated and any(row.split for row in rows):
            raise InputError("the sheet's split has no 'train' row")
        drawn = subjects[: len(stated) or (len(subjects) + 1) // 2]
        held_out = [set(subjects) - (stated if stated and repeat == 1 else set(drawn))]
    elif config.split == "leave-one-out":
        held_out = [{subject} for subject in sorted(subjects)]
    elif config.folds > len(subjects):
        raise InputError(f"folds is {config.folds}, but only {len(subjects)} subjects are traced")
    else:
        held_out = [set(subjects[k :: config.folds]) for k in range(config.folds)]
    as_stated = config.split == "sheet" and stated and repeat == 1
    for test in held_out:
        training = [row for row in rows if row.traced and row.subject not in test]
        training = [row for row in training if row.split == "train" or not as_stated]
        yield training, [row for row in rows if row.subject in test]

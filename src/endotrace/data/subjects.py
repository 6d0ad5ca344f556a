"""Drawing subjects at random, alike on every machine and in any order of the sheet's rows."""

import hashlib
from collections.abc import Iterable

import numpy as np

from endotrace.errors import InputError


def shuffled(subjects: Iterable[str], seed: object) -> list[str]:
    return sorted(
        set(subjects), key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest()
    )


def sampled_subjects(subjects: Iterable[str], count: int | None, seed: int) -> set[str]:
    """`count` of the subjects, or all of them; the samples of one seed nest."""
    order = shuffled(subjects, seed)
    if count and count > len(order):
        raise InputError(f"training.subjects is {count}, but there are only {len(order)}")
    return set(order[:count])


def subject_folds(subjects: list[str], folds: int, seed: int) -> np.ndarray:
    """The fold of each item of these `subjects`, from 0. A subject's items stay together."""
    names, subject_of_item = np.unique(subjects, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % folds)[subject_of_item]

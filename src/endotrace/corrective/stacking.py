"""Folds by subject, so that a training image's earlier results are as flawed as a new image's."""

from collections.abc import Sequence

import numpy as np

from endotrace.data.subjects import subject_folds

Split = tuple[np.ndarray, np.ndarray]
"""Two boolean masks over some items: those to train on, and those to predict."""


def subject_splits(subjects: Sequence[str], folds: int, seed: int) -> list[Split]:
    """Cross-validation over items of these `subjects`; no subject is ever on both sides."""
    fold_of_item = subject_folds(list(subjects), folds, seed)
    return [(fold_of_item != fold, fold_of_item == fold) for fold in np.unique(fold_of_item)]

"""The host's segmentations of the training frames, made as if their subjects were new."""

from dataclasses import dataclass, replace

import numpy as np

from endotrace.corrective.stacking import subject_splits
from endotrace.corrective.training_frames import chosen_frames
from endotrace.data.working import WorkingCase, WorkingSequence
from endotrace.errors import InputError
from endotrace.methods.catalogue import host_of
from endotrace.methods.stage import Parts, fit_stages
from endotrace.settings.method import Settings


@dataclass(frozen=True, eq=False)
class HostPredictions:
    scores: list[np.ndarray]
    """(structure, row, column) for each of the `chosen_frames`."""


def as_segmented(case: WorkingCase, settings: Settings) -> WorkingSequence:
    """A training sequence, without its clicks if new sequences will go without theirs."""
    return case.sequence if settings.start.clicks else replace(case.sequence, clicks=None)


def predict_training_frames(
    training: list[WorkingCase], settings: Settings, parts: Parts
) -> HostPredictions:
    host, corrective = host_of(settings), settings.corrective
    assert host is not None
    subjects = np.array([case.subject for case in training])
    everyone = np.ones(len(training), bool)
    splits = [(everyone, everyone)]
    if corrective.stacked:
        splits = subject_splits(list(subjects), corrective.folds, settings.seed)
    if any(len(set(subjects[seen])) < 2 for seen, _ in splits):
        raise InputError(
            f"{len(set(subjects))} subjects in {len(splits)} folds leave the host only one to "
            "train on; add subjects, raise corrective.folds or set corrective.stacked to false"
        )
    chosen = chosen_frames(training, corrective.frames, settings.seed)
    scores: dict[tuple[int, int], np.ndarray] = {}
    for seen, unseen in splits:
        learned = fit_stages(host.upstream, [training[k] for k in np.flatnonzero(seen)], settings)
        for case in sorted({k for k, _ in chosen if unseen[k]}):
            estimate = host.segment(as_segmented(training[case], settings), settings, learned)
            scores |= {(k, f): estimate.scores[:, f].copy() for k, f in chosen if k == case}
    return HostPredictions([scores[pair] for pair in chosen])

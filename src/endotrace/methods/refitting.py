"""Validating any method by training it again without each fold of subjects."""

from collections.abc import Callable
from functools import partial

from endotrace.data.subjects import subject_folds
from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.errors import InputError
from endotrace.methods.catalogue import segmenter_of
from endotrace.methods.stage import Parts, fit_stages
from endotrace.methods.validation import Validation, cross_validated
from endotrace.settings.method import Settings


def validate(training: list[WorkingCase], settings: Settings, parts: Parts) -> Validation:
    """It is empty if a fold leaves too few subjects to train on."""
    method, subjects = segmenter_of(settings), [case.subject for case in training]
    folds = subject_folds(subjects, settings.validation.folds, settings.seed)

    def segmenter(fold: int) -> Callable[[WorkingSequence], Estimate]:
        rest = [case for case, own in zip(training, folds, strict=True) if own != fold]
        if len({case.subject for case in rest}) < 2:
            raise InputError("too few subjects")
        learned = fit_stages(method.upstream, rest, settings)
        return partial(method.segment, settings=settings, parts=learned)

    try:
        return cross_validated(training, settings, segmenter)
    except InputError:
        return Validation([])

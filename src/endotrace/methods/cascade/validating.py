"""Validating `path` by its own members, each on the subjects that it left out."""

from collections.abc import Callable
from functools import partial

from endotrace.cascade.ensemble import Ensemble
from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.methods.cascade.segmenter import estimate
from endotrace.methods.cascade.training import (
    Structures,
    cascade_member,
    leaves_out,
    network_member,
    without_fold,
)
from endotrace.methods.stage import Parts
from endotrace.methods.validation import Validation, cross_validated
from endotrace.settings.method import Settings


def validate(training: list[WorkingCase], settings: Settings, parts: Parts) -> Validation:
    """An ensemble with too few members to spare one for each fold has more trained here."""
    shape, cascades, networks = parts["shape"], parts["cascades"].members, parts["networks"].members

    def segmenter(fold: int) -> Callable[[WorkingSequence], Estimate]:
        rest = (*without_fold(training, shape, fold, settings), settings, fold)
        cascade = cascades[fold] if leaves_out(len(cascades), settings) else cascade_member(*rest)
        network = networks[fold] if leaves_out(len(networks), settings) else network_member(*rest)
        cavity = Ensemble(shape, [cascade], [network])
        return partial(estimate, settings=settings, cavity=cavity, structures=Structures(None))

    return cross_validated(training, settings, segmenter)

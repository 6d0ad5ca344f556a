"""The stage that every method has: what its training set looks like, for the quality flags."""

from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Parts
from endotrace.quality.flags import Reference, fit_reference
from endotrace.settings.method import Settings


def learn_reference(training: list[WorkingCase], settings: Settings, parts: Parts) -> Reference:
    return fit_reference(training)

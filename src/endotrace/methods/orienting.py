"""The stage that learns which way up a clip lies, for any method."""

import numpy as np

from endotrace.cascade.orienting import Orienter, fit_orienter, likeliest
from endotrace.data.sequence import AS_TRAINED
from endotrace.data.working import WorkingCase, WorkingSequence
from endotrace.methods.stage import Parts
from endotrace.quality.flags import Reference
from endotrace.quality.likeness import outline_of
from endotrace.quality.sides import fitting_outline
from endotrace.settings.method import Settings


def learn_orientation(training: list[WorkingCase], settings: Settings, parts: Parts) -> Orienter:
    return fit_orienter(training, np.random.default_rng([settings.seed, 4]))


def orientation_of(sequence: WorkingSequence, orienter: Orienter, reference: Reference) -> str:
    """By the sector's shape as far as that tells, and then by what lies around the cavity."""
    fitting = fitting_outline(outline_of(sequence.sector), reference.typical.look.outline)
    if len(fitting) == 2:
        return likeliest(orienter, sequence, fitting[: 1 + ("mirrored" in orienter.told)])
    return likeliest(orienter, sequence, [AS_TRAINED, *orienter.told])

"""Quality flags."""

from dataclasses import dataclass

from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings


@dataclass(frozen=True)
class Reference:
    cases: int


def fit_reference(training: list[WorkingCase], settings: Settings, parts: Parts) -> Reference:
    return Reference(len(training))


def assess(
    sequence: WorkingSequence, estimate: Estimate, reference: Reference
) -> tuple[dict[str, float], tuple[str, ...]]:
    """The quality scores and the flags that they raise."""
    return {}, () if estimate.converged else ("no-convergence",)

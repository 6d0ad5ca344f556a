"""Segmenting one sequence with what was learned for its view."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from endotrace.data.grid import Grid, axes_of, working_sequence
from endotrace.data.phase import completed_phases
from endotrace.data.sequence import Segmentation, Sequence
from endotrace.data.working import Estimate, WorkingSequence
from endotrace.methods.catalogue import REFERENCE, segmenter_of
from endotrace.methods.placing import placed
from endotrace.methods.stage import Parts
from endotrace.methods.start import with_click_error
from endotrace.methods.training import Basis
from endotrace.quality.flags import assess
from endotrace.settings.method import Settings


@dataclass(frozen=True, eq=False)
class ViewModel:
    """A method trained on the sequences of one view."""

    settings: Settings
    basis: Basis
    parts: Parts

    def segment(self, sequence: Sequence) -> Segmentation:
        settings, grid = self.settings, self.basis.grid
        if not settings.start.clicks:
            sequence = replace(sequence, clicks=None)
        # One thread: sums then come in one order, so the core count cannot change a result.
        with threadpool_limits(1):
            axes = axes_of(sequence, grid)
            working = working_sequence(sequence, axes)
            working = with_click_error(working, settings.start, settings.seed, sequence.id)
            working, estimate = self._estimate_with_phases(working)
            quality, flags = assess(working, estimate, self.parts[REFERENCE.name])
            result = placed(sequence, estimate, axes, self.basis.structures)
        return replace(
            result,
            phases=working.phases,
            start="clicks" if sequence.clicks else "automatic",
            converged=estimate.converged,
            notes=sequence.notes + _scale_notes(sequence, grid),
            diagnostics=estimate.diagnostics,
            quality=quality,
            flags=flags,
        )

    def _estimate_with_phases(self, working: WorkingSequence) -> tuple[WorkingSequence, Estimate]:
        """Phases that the sheet does not state come from the areas of a first pass at phase ½."""
        segmenter, stated = segmenter_of(self.settings), working.phases
        working = replace(working, phases=np.nan_to_num(stated, nan=0.5))
        estimate = segmenter.segment(working, self.settings, self.parts)
        if np.isnan(stated).any():
            areas = np.count_nonzero(estimate.scores[0] > 0, axis=(1, 2))
            working = replace(working, phases=completed_phases(stated, areas))
            if segmenter.uses_phase:
                estimate = segmenter.segment(working, self.settings, self.parts)
        return working, estimate


def _scale_notes(sequence: Sequence, grid: Grid) -> tuple[str, ...]:
    if grid.pixel_mm and sequence.spacing_mm:
        return ()
    lacking = "model" if sequence.spacing_mm else "clip"
    return (f"the {lacking} has no spacing, so the training images' field of view was matched",)

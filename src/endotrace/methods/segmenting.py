"""Segmenting one sequence with what was learned for its view."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from endotrace.data.grid import Grid, axes_of, working_sequence
from endotrace.data.orientation import flipped_segmentation, flipped_sequence
from endotrace.data.phase import completed_phases
from endotrace.data.sequence import AS_TRAINED, Segmentation, Sequence
from endotrace.data.working import Estimate, WorkingSequence
from endotrace.methods.catalogue import ORIENTATION, REFERENCE, segmenter_of
from endotrace.methods.placing import placed
from endotrace.methods.stage import Parts
from endotrace.methods.start import with_click_error
from endotrace.methods.training import Basis
from endotrace.methods.validation import Validation
from endotrace.quality.flags import Reference, assess
from endotrace.settings.method import Settings

_UNVALIDATED = "no intervals: the model has no validation, which training it again would give"


@dataclass(frozen=True, eq=False)
class ViewModel:
    """A method trained on the sequences of one view."""

    settings: Settings
    basis: Basis
    parts: Parts

    @property
    def validation(self) -> Validation:
        return self.parts.get("validation") or Validation([])

    def segment(self, sequence: Sequence, other_views: Iterable[Reference] = ()) -> Segmentation:
        """`other_views` are those that the clip might be mistaken for."""
        if not self.settings.start.clicks:
            sequence = replace(sequence, clicks=None)
        # One thread: sums then come in one order, so the core count cannot change a result.
        with threadpool_limits(1):
            orientation = sequence.orientation or self._orientation(sequence)
            result = self._as_trained(flipped_sequence(sequence, orientation), other_views)
        return flipped_segmentation(result, orientation)

    def _orientation(self, sequence: Sequence) -> str:
        if not self.settings.start.find_orientation:
            return AS_TRAINED
        from endotrace.methods.orienting import orientation_of

        ends = np.unique([0, len(sequence.frames) - 1])
        few = working_sequence(sequence, axes_of(sequence, self.basis.grid), ends)
        return orientation_of(few, self.parts[ORIENTATION.name], self.parts[REFERENCE.name])

    def _as_trained(self, sequence: Sequence, other_views: Iterable[Reference]) -> Segmentation:
        settings, grid, calibration = self.settings, self.basis.grid, self.validation.calibration
        axes = axes_of(sequence, grid)
        working = working_sequence(sequence, axes)
        working = with_click_error(working, settings.start, settings.seed, sequence.id)
        working, estimate = self._estimate_with_phases(working)
        quality, flags = assess(working, estimate, self.parts[REFERENCE.name], other_views)
        return replace(
            placed(sequence, estimate, axes, self.basis.structures),
            phases=working.phases,
            start="clicks" if sequence.clicks else "automatic",
            converged=estimate.converged,
            notes=sequence.notes
            + _scale_notes(sequence, grid)
            + (_UNVALIDATED,) * (not calibration),
            diagnostics=estimate.diagnostics,
            quality=quality,
            flags=flags,
            calibration=calibration,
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

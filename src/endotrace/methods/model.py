"""A trained method: one model for each view of its sheet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from endotrace.data.sequence import Segmentation, Sequence
from endotrace.methods.catalogue import REFERENCE, check_installed, training_stages
from endotrace.methods.segmenting import ViewModel
from endotrace.methods.serving import serving_view
from endotrace.methods.stage import fit_stages
from endotrace.methods.training import Example, prepare
from endotrace.methods.validation import validation_lines
from endotrace.settings.method import Settings


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    settings: Settings
    views: dict[str, ViewModel]
    """By view; "" where the sheet named none."""

    @property
    def subjects(self) -> set[str]:
        """Who it was trained on."""
        return {subject for view in self.views.values() for subject in view.basis.subjects}

    @property
    def validation_lines(self) -> list[str]:
        """What `train` says of each view."""
        views = self.views.items()
        return [line for name, view in views for line in validation_lines(name, view.validation)]

    def segment(self, sequence: Sequence) -> Segmentation:
        own = self.for_view(sequence)
        others = (view for name, view in self.views.items() if name and view is not own)
        return own.segment(sequence, [view.parts[REFERENCE.name] for view in others])

    def for_view(self, sequence: Sequence) -> ViewModel:
        return self.views[serving_view(sequence.view, self.views, sequence.id)]


def fit_model(
    examples_by_view: Mapping[str, list[Example]],
    method: str,
    settings: Settings,
    announce: Callable[[str], None] = lambda stage: None,
) -> Model:
    """Run every stage in this process; `announce` hears each stage's name as it begins."""
    check_installed(settings)
    views = {}
    with threadpool_limits(1):
        # Every view's tracings are checked before any is trained on.
        announce("working grid")
        prepared = {
            view: prepare(own, settings.grid, settings.start.find_orientation)
            for view, own in examples_by_view.items()
        }
        for view, (basis, cases) in prepared.items():
            parts = fit_stages(training_stages(settings), cases, settings, announce)
            views[view] = ViewModel(settings, basis, parts)
    return Model(method, settings, views)

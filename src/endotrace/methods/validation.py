"""How well a model does on its own training subjects, each scored as if it were new."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from endotrace.data.chamber import discs_of, simpson_ml
from endotrace.data.contours import no_contours
from endotrace.data.curves import area, as_curves
from endotrace.data.doubt import AreaDoubt, Calibration, assumed_spread
from endotrace.data.labels import dice, single_region
from endotrace.data.landmarks import hinges_of
from endotrace.data.outline import smooth_outline
from endotrace.data.subjects import subject_folds
from endotrace.data.views import APICAL_VIEWS
from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.settings.method import Settings

_COVERAGE = 0.9
_USUAL_AREA_ERROR, _USUAL_VOLUME_ERROR = 1.05, 1.7
"""In multiples of a clip's own doubt: what is believed before any subject is scored."""
_WORTH_SUBJECTS = 4
"""How many scored subjects that belief counts for."""
_WORST_NAMED = 3


@dataclass(frozen=True)
class Scored:
    """One clip, on the working grid. Its ED and ES are its largest and smallest traced cavity."""

    id: str
    subject: str
    fold: int
    dice: float
    ef_percent: float = np.nan
    traced_ef_percent: float = np.nan
    fac_percent: float = np.nan
    traced_fac_percent: float = np.nan
    change_doubt: float = np.nan


@dataclass(frozen=True)
class Validation:
    clips: list[Scored]

    def errors(self, figure: str) -> np.ndarray:
        """Of `ef` or `fac` in each clip, in points."""
        names = f"{figure}_percent", f"traced_{figure}_percent"
        return np.array([getattr(c, names[0]) - getattr(c, names[1]) for c in self.clips])

    def by_subject(self, values: np.ndarray) -> np.ndarray:
        """Each subject's mean of its clips' known values."""
        known = np.isfinite(values)
        _, own = np.unique(np.array([c.subject for c in self.clips])[known], return_inverse=True)
        return np.bincount(own, values[known]) / np.bincount(own)

    @property
    def calibration(self) -> Calibration | None:
        """None unless two subjects were traced in two phases."""
        if not self.clips or (subjects := len(self.by_subject(self.errors("fac")))) < 2:
            return None
        reaches = self._reach("fac", _USUAL_AREA_ERROR), self._reach("ef", _USUAL_VOLUME_ERROR)
        return Calibration(subjects, *reaches)

    def _reach(self, figure: str, usual: float) -> float:
        """Student's interval for a new error, which is wider the fewer subjects there are.

        A bias is not taken out, so it widens the interval too. The scale comes from absolute
        errors, since one wild subject among ten would decide a mean square.
        """
        doubts = [c.change_doubt * (100 - getattr(c, f"{figure}_percent")) for c in self.clips]
        scales = np.sqrt(np.pi / 2) * self.by_subject(np.abs(self.errors(figure) / doubts))
        count = _WORTH_SUBJECTS + len(scales)
        scale = (_WORTH_SUBJECTS * usual + scales.sum()) / count
        return float(scale * stdtrit(count, (1 + _COVERAGE) / 2))


def cross_validated(
    training: list[WorkingCase],
    settings: Settings,
    segmenter_without: Callable[[int], Callable[[WorkingSequence], Estimate]],
) -> Validation:
    folds = subject_folds([c.subject for c in training], settings.validation.folds, settings.seed)
    scored = {}
    for fold in np.unique(folds).tolist():
        segment = segmenter_without(fold)
        for index in np.flatnonzero(folds == fold).tolist():
            case = training[index]
            clicks = case.sequence.clicks if settings.start.clicks else None
            scored[index] = _scored(case, segment(replace(case.sequence, clicks=clicks)), fold + 1)
    return Validation([scored[index] for index in sorted(scored)])


def validation_lines(view: str, validation: Validation) -> Iterator[str]:
    title = f"Validation of {view}" if view else "Validation"
    if not validation.clips:
        yield f"{title}: none, so this model gives no intervals"
        return
    dices = validation.by_subject(np.array([clip.dice for clip in validation.clips]))
    said = f"{title}, on {len(dices)} subjects each left out: Dice {dices.mean():.3f}"
    for figure, name in (("ef", "EF"), ("fac", "area change")):
        if np.isfinite(errors := validation.errors(figure)).any():
            bias, error = (validation.by_subject(e).mean() for e in (errors, np.abs(errors)))
            said += f"; {name} bias {bias:+.1f}, error {error:.1f} points"
    yield said
    worst = sorted(validation.clips, key=lambda clip: clip.dice)[:_WORST_NAMED]
    yield f"  Tracings that fit worst: {', '.join(f'{c.id} (Dice {c.dice:.2f})' for c in worst)}"
    if not validation.calibration:
        yield "  No intervals: they need two subjects that are traced at both ED and ES"


def _scored(case: WorkingCase, estimate: Estimate, fold: int) -> Scored:
    truths, found = case.cavity > 0.5, [single_region(s > 0) for s in estimate.scores[0]]
    overlap = float(np.mean([dice(*pair) for pair in zip(found, truths, strict=True)]))
    scored, areas = Scored(case.id, case.subject, fold, overlap), case.cavity.sum(axis=(1, 2))
    ends = [int(areas.argmax()), int(areas.argmin())]
    if ends[0] == ends[1] or not all(found[end].any() and truths[end].any() for end in ends):
        return scored
    if wall := estimate.walls.get(0):
        ours, spread = wall.curves[ends], np.abs(wall.spread[ends])
    else:
        ours = _outlines([found[end] for end in ends])
        spread = assumed_spread(ours)
    doubt = AreaDoubt.of(ours, spread).of_change([0], [1])
    apical = case.view in APICAL_VIEWS
    (ef, fac), (traced_ef, traced_fac) = (_lost(c, apical) for c in (ours, _outlines(truths[ends])))
    return Scored(case.id, case.subject, fold, overlap, ef, traced_ef, fac, traced_fac, doubt)


def _outlines(masks: list[np.ndarray] | np.ndarray) -> np.ndarray:
    outlines = enumerate(map(smooth_outline, masks))
    return as_curves(no_contours(len(masks)).with_outlines(outlines, (1, 1)).points)


def _lost(curves: np.ndarray, apical: bool) -> tuple[float, float]:
    """The ejection fraction and the area change, from ED's curve to ES's."""
    discs = discs_of(curves, hinges_of(curves)) if apical else None
    volumes = simpson_ml(discs, discs) if discs else np.full(2, np.nan)
    ef, fac = (100 * (1 - float(sizes[1] / sizes[0])) for sizes in (volumes, area(curves)))
    return ef, fac

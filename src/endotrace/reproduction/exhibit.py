"""One traced test sequence of a level-set method, opened up for the figures and the claims."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from endotrace.data.burned_in import showable, showable_frames
from endotrace.data.grey import grey_frames
from endotrace.data.grid import Axis, axes_of, resampled, working_sequence
from endotrace.data.sector import find_sector
from endotrace.data.sequence import Segmentation, Sequence, Tracing
from endotrace.data.working import WorkingSequence
from endotrace.experiment.outcome import Outcome, Outcomes
from endotrace.io import store
from endotrace.methods.paper.inspection import Inspection, inspect
from endotrace.methods.segmenting import ViewModel
from endotrace.methods.training import Basis
from endotrace.reproduction.selection import method_rows, shown_frames, wall_locations
from endotrace.reproduction.thresholds import GREY_LEVELS
from endotrace.reproduction.wall import Wall, traced_wall


@dataclass(frozen=True, eq=False)
class Exhibit:
    """Files are read on first use. What is asked of every test sequence keeps no image."""

    outcome: Outcome
    metrics: pd.DataFrame

    def under(self, method: str, outcomes: Outcomes) -> "Exhibit | None":
        """The same sequence in the same repeat, as another method segmented it."""
        key = self.outcome.id, self.outcome.repeat
        twins = (o for o in outcomes.get(method, []) if (o.id, o.repeat) == key)
        return next((Exhibit(twin, self.metrics) for twin in twins), None)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The cavity's metrics, by frame from 0."""
        rows = method_rows(self.metrics, self.outcome.method, self.outcome.repeat)
        rows = rows[rows["id"] == self.outcome.id]
        return rows.set_index(rows["frame"].to_numpy() - 1)

    def distances_px(self, measure: str) -> pd.Series:
        """In working pixels, and infinite where the result is empty."""
        return self.rows[measure].astype(float).fillna(np.inf) / self.working_px

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self._placement[0]

    @property
    def working_px(self) -> float:
        """The side of a working pixel, in the metrics' unit."""
        return self._placement[1]

    @cached_property
    def _placement(self) -> tuple[tuple[Axis, Axis], float]:
        sequence, model = self.outcome.sequence(), self.outcome.model
        if not model.settings.start.clicks:
            sequence = replace(sequence, clicks=None)
        axes = axes_of(sequence, store.load(Basis, model.basis_file).grid)
        return axes, axes[0].step * sequence.spacing[0]

    @cached_property
    def _ascent(self) -> tuple[np.ndarray, bool]:
        segmentation = self.outcome.segmentation()
        return segmentation.diagnostics["theta"], segmentation.converged

    def intensity_history(self, iterations: int) -> np.ndarray:
        """(iterations + 1, 2): a and b in a rerun with no stopping rule, which ignores them."""
        model = self.outcome.model.load()
        endless = {"tolerance_px": 0, "max_iterations": iterations}
        level_set = model.settings.level_set.model_copy(update=endless)
        model = replace(model, settings=model.settings.model_copy(update={"level_set": level_set}))
        return model.segment(self.outcome.sequence()).diagnostics["theta"][:, :2]

    @property
    def iterations_to_converge(self) -> float:
        """Infinite if the stopping rule was never met."""
        thetas, converged = self._ascent
        return len(thetas) - 1 if converged else np.inf

    def contour_leaks(self, depth_px: float) -> np.ndarray:
        """The shares of the weak and the strong wall beyond which the cavity reaches that far."""
        opened, depth = replace(self), np.array([depth_px * self.working_px])
        shares = [
            opened.wall(frame).share_covered(opened.segmentation.labels[frame] == 1, depth)
            for frame in opened.frames
        ]
        return np.mean(shares, axis=0)

    def posterior_leaks(self) -> np.ndarray:
        """The shares of the myocardium behind the weak and the strong wall that f calls blood."""
        opened, shares = replace(self), []
        rows, columns = (axis.up() for axis in self.axes)
        for frame in opened.frames:
            blood = 1 - opened.view.myocardium_probability[opened.place(frame)]
            wall = opened.wall(frame)
            shares.append(wall.share_covered(rows @ blood @ columns.T > 0.5, wall.depths))
        return np.mean(shares, axis=0)

    @cached_property
    def sequence(self) -> Sequence:
        return self.outcome.sequence()

    @cached_property
    def tracing(self) -> Tracing:
        tracing = self.outcome.tracing()
        assert tracing is not None
        return tracing

    @cached_property
    def segmentation(self) -> Segmentation:
        return self.outcome.segmentation()

    @cached_property
    def model(self) -> ViewModel:
        return self.outcome.model.load()

    @cached_property
    def frames(self) -> dict[int, float]:
        """The shown frames and their phases, from ES to ED."""
        return shown_frames(self.sequence, self.tracing)

    @property
    def first_frame(self) -> int:
        return next(iter(self.frames))

    @cached_property
    def sector(self) -> np.ndarray:
        return find_sector(self.sequence.frames)

    @cached_property
    def grey(self) -> dict[int, np.ndarray]:
        """The shown frames on the clip's own pixels, from 0 to 255: to measure, never to draw."""
        frames = enumerate(grey_frames(self.sequence.frames, self.sector))
        return {index: frame for index, frame in frames if index in self.frames}

    @cached_property
    def showable(self) -> np.ndarray:
        return showable(self.sequence.frames)

    @cached_property
    def pictures(self) -> dict[int, np.ndarray]:
        """As `grey`, with burned-in text blanked."""
        frames = enumerate(showable_frames(self.sequence.frames, self.showable))
        return {index: frame for index, frame in frames if index in self.frames}

    @cached_property
    def working_showable(self) -> np.ndarray:
        """Where a map of the working grid may be drawn: text shows in the maps made from it."""
        text = self.sector & ~self.showable
        return self.working.sector & (resampled([text], self.axes)[0] == 0)

    def wall(self, frame: int) -> Wall:
        cavity = self.tracing.labels[frame] == 1
        # Normalisation turns bright blood dark, with a negative gain.
        dark_blood = np.copysign(1, self._ascent[0][0, 0]) * self.grey[frame]
        return traced_wall(dark_blood, cavity, self.sector, self.sequence.spacing)

    @cached_property
    def working(self) -> WorkingSequence:
        """The shown frames in the clip's order, at the phases that the method gave them."""
        kept = np.array(sorted(self.frames))
        working = working_sequence(self.sequence, self.axes, kept)
        return replace(working, phases=self.segmentation.phases[kept])

    @cached_property
    def view(self) -> Inspection:
        """The last iteration, on `working`."""
        model = self.model
        return inspect(self.working, model.settings, model.parts, self.segmentation.diagnostics)

    def place(self, frame: int) -> int:
        """Where a shown frame lies in `working` and `view`."""
        return sorted(self.frames).index(frame)

    def working_pixel(self, point: np.ndarray) -> tuple[int, int]:
        """The working pixel nearest to a (row, column) point of the clip."""
        row, column = (
            int(np.clip(round(axis.to_working(position)), 0, axis.working_size - 1))
            for axis, position in zip(self.axes, point, strict=True)
        )
        return row, column

    @cached_property
    def locations(self) -> list[int]:
        """Figure 3's, along the first shown frame's wall."""
        return wall_locations(self.wall(self.first_frame).contrast)

    @cached_property
    def curves(self) -> list[np.ndarray]:
        """The probability of myocardium over `GREY_LEVELS`, at each of `locations`."""
        opened = replace(self)
        place, points = opened.place(opened.first_frame), opened.wall(opened.first_frame).points
        pixels = map(self.working_pixel, points[opened.locations])
        return [opened.view.probability_curve(place, *pixel, GREY_LEVELS) for pixel in pixels]

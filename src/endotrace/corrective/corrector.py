"""One corrective stage: an AdaBoost classifier for each label, within its working region."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from endotrace.corrective.adaboost import Binned, Stumps, fit_adaboost
from endotrace.corrective.features import Region, Scene
from endotrace.settings.excerpt import BoostingSettings, CorrectiveSettings

_LOGIT_LIMIT = 8
"""Logits are clipped before smoothing, so that a very sure pixel cannot outvote its neighbours."""


@dataclass(frozen=True, eq=False)
class Corrector:
    features: np.ndarray
    """The table of `Scene.features`, which the stumps index."""
    classifiers: list[Stumps]
    """For labels 1, 2..."""
    dilation_px: float
    smoothing_px: float

    def posteriors(self, scene: Scene, regions: list[Region] | None = None) -> np.ndarray:
        """(label, row, column) over the scene's window, and 0 outside a label's working region."""
        regions = regions or working_regions(scene, len(self.classifiers), self.dilation_px)
        posteriors = np.zeros((len(regions), *scene.labels.shape), np.float32)
        for label, (stumps, region) in enumerate(zip(self.classifiers, regions, strict=True)):
            box = ndimage.find_objects(region.mask.view(np.uint8))[0]
            logits = scene.logits(self.features, stumps, region, box)
            logits = logits.clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)
            smooth = ndimage.gaussian_filter(logits, self.smoothing_px, truncate=3)
            posteriors[label, *box] = special.expit(smooth) * region.mask[box]
        return posteriors


def working_regions(scene: Scene, label_count: int, dilation_px: float) -> list[Region]:
    return [scene.region(label + 1, dilation_px) for label in range(label_count)]


class Samples:
    """Pixels drawn uniformly from one region of each scene, equally many from each."""

    def __init__(
        self, scenes: list[Scene], regions: list[Region], total: int, random: np.random.Generator
    ) -> None:
        self.features = scenes[0].features()
        each = max(total // len(scenes), 1)
        self.scene_of_sample = np.repeat(np.arange(len(scenes)), each)
        self.pixels = [random.choice(np.flatnonzero(region.mask), each) for region in regions]
        values = np.empty((len(self.features), len(scenes) * each), np.float32)
        for k, (scene, region) in enumerate(zip(scenes, regions, strict=True)):
            rows, columns = np.unravel_index(self.pixels[k], region.mask.shape)
            block = scene.values(self.features, region, rows, columns)
            values[:, k * each : (k + 1) * each] = block
        self.binned = Binned.of(values)

    def labelled(self, targets: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The samples from the scenes that key `targets`, and their labels there."""
        samples = np.flatnonzero(np.isin(self.scene_of_sample, list(targets)))
        return samples, np.concatenate([targets[k].take(self.pixels[k]) for k in sorted(targets)])


class CorrectiveProblem:
    """A stage's regions and samples, drawn once for all its folds and targets."""

    def __init__(
        self,
        scenes: list[Scene],
        label_count: int,
        settings: CorrectiveSettings,
        random: np.random.Generator,
    ) -> None:
        self.scenes, self.settings, self.random = scenes, settings, random
        self.regions = [working_regions(s, label_count, settings.dilation_px) for s in scenes]
        self.samples = [
            Samples(scenes, list(regions), settings.samples, random)
            for regions in zip(*self.regions, strict=True)
        ]

    def fit(self, targets: dict[int, np.ndarray], boosting: BoostingSettings) -> Corrector:
        """Learn the label images `targets` from the scenes that key them, and from no other."""
        classifiers = []
        for label, samples in enumerate(self.samples, start=1):
            chosen, labels = samples.labelled(targets)
            classifiers.append(
                fit_adaboost(samples.binned, chosen, labels == label, boosting, self.random)
            )
        features = self.samples[0].features
        return Corrector(
            features, classifiers, self.settings.dilation_px, self.settings.smoothing_px
        )

    def posteriors(self, corrector: Corrector, scene: int) -> np.ndarray:
        return corrector.posteriors(self.scenes[scene], self.regions[scene])

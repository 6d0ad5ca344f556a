"""Real AdaBoost (confidence-rated predictions) on decision stumps."""

from dataclasses import dataclass

import numpy as np

from endotrace.corrective.stump_kernels import BINS, best_stump
from endotrace.settings.excerpt import BoostingSettings


@dataclass(frozen=True, eq=False)
class Binned:
    """Features cut into equal bins once, for all the classifiers that learn from them."""

    codes: np.ndarray
    """(feature, sample) uint8."""
    lowest: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Binned":
        """From (feature, sample) values. The extremes lie in the middle of the outer bins."""
        lowest = values.min(axis=1)
        widths = np.maximum(values.max(axis=1) - lowest, 1e-6) / (BINS - 1)
        codes = np.empty(values.shape, np.uint8)
        for feature, row in enumerate(values):
            codes[feature] = np.rint((row - lowest[feature]) / widths[feature])
        return cls(codes, lowest, widths)

    def values(self, samples: np.ndarray) -> np.ndarray:
        """The middles of these samples' bins, which a stump treats as it does the samples."""
        return self.lowest[:, None] + self.widths[:, None] * self.codes[:, samples]


@dataclass(frozen=True, eq=False)
class Stumps:
    features: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray
    """(stump, 2): what it adds to the logit at or below its threshold, and above it."""

    def logits(self, values: np.ndarray) -> np.ndarray:
        """The log odds of the positive class, from (feature, sample) values."""
        above = values[self.features] > self.thresholds[:, None]
        return np.where(above, self.votes[:, 1:], self.votes[:, :1]).sum(axis=0)


def fit_adaboost(
    binned: Binned,
    samples: np.ndarray,
    positive: np.ndarray,
    settings: BoostingSettings,
    random: np.random.Generator,
) -> Stumps:
    """Learn to tell which of the columns `samples` of `binned` are `positive`."""
    count, feature_count = len(samples), len(binned.codes)
    weights = np.ones(count)
    classes = positive.astype(np.intp)
    features, codes = np.empty((2, settings.stumps), np.intp)
    votes = np.empty((settings.stumps, 2), np.float32)
    for stump in range(settings.stumps):
        candidates = random.choice(feature_count, min(settings.candidates, feature_count), False)
        heavy = np.flatnonzero(weights >= settings.trimming)
        feature, code = best_stump(
            binned.codes, candidates, samples[heavy], positive[heavy], weights[heavy]
        )
        cells = 2 * (binned.codes[feature][samples] > code) + classes
        # One sample's weight in each cell keeps the vote of a pure side finite.
        mass = np.bincount(cells, weights, minlength=4).reshape(2, 2) + 1
        vote = settings.learning_rate * np.log(mass[:, 1] / mass[:, 0])
        weights *= np.exp(np.outer(vote, [0.5, -0.5])).ravel()[cells]
        weights *= count / weights.sum()
        features[stump], codes[stump], votes[stump] = feature, code, vote
    thresholds = binned.lowest[features] + (codes + 0.5) * binned.widths[features]
    return Stumps(features, thresholds.astype(np.float32), votes)

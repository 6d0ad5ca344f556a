"""Means and intervals in which the subject, not the frame, is the unit of evidence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

_RESAMPLES = 10_000


@dataclass(frozen=True)
class Interval:
    """A mean and its 95% interval; NaN where there is too little to tell."""

    mean: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


def subject_means(values: pd.Series, subjects: pd.Series) -> np.ndarray:
    """Each subject's mean of its known values, in the order of the subjects' names."""
    return values.astype(float).groupby(subjects).mean().dropna().to_numpy()


def subject_mean(values: pd.Series, subjects: pd.Series) -> float:
    """The mean over subjects, however many values each has."""
    means = subject_means(values, subjects)
    return float(means.mean()) if len(means) else np.nan


def mean_interval(values: pd.Series, subjects: pd.Series, seed: int) -> Interval:
    """The mean over subjects, with an expanded percentile interval from resampling them.

    Plain percentiles cover the true mean only 90% of the time with ten subjects. These are moved
    outward by as much as Student's interval exceeds the normal one.
    """
    means = subject_means(values, subjects)
    count = len(means)
    if count < 2:
        return Interval(float(means[0]) if count else np.nan, np.nan, np.nan)
    draws = np.random.default_rng(seed).integers(count, size=(_RESAMPLES, count))
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    low, high = np.quantile(means[draws].mean(axis=1), [tail, 1 - tail])
    return Interval(float(means.mean()), float(low), float(high))

"""How closely readings of the same hearts go together. Every subject weighs the same."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from endotrace.evaluation.statistics import Interval

_FEWEST_SUBJECTS = 3
"""Two points always lie on a line."""
_NO_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class Readings:
    """The moments of two or more readers' values; NaN with too few subjects."""

    subjects: int
    means: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, values: pd.DataFrame, subjects: pd.Series) -> "Readings":
        """A column for each reader. A subject's rows share its weight, and are not averaged."""
        whole = values.notna().all(axis=1)
        table, subjects = values[whole].to_numpy(float), subjects[whole]
        count, readers = subjects.nunique(), table.shape[1]
        if count < _FEWEST_SUBJECTS:
            return cls(count, np.full(readers, np.nan), np.full((readers, readers), np.nan))
        weights = 1 / subjects.map(subjects.value_counts()).to_numpy(float)
        means = weights @ table / count
        return cls(count, means, (table - means).T * weights @ (table - means) / (count - 1))

    @property
    def correlation(self) -> float:
        """Pearson's, between the first two readers."""
        spreads = np.diag(self.covariance)[:2]
        if not spreads.min() > _NO_SPREAD:
            return np.nan
        return float(self.covariance[0, 1] / np.sqrt(spreads.prod()))

    @property
    def slope(self) -> float:
        """Of the second reader against the first, by least squares."""
        spread, shared = self.covariance[0, :2]
        return float(shared / spread) if spread > _NO_SPREAD else np.nan

    @property
    def icc(self) -> Interval:
        """Two-way, absolute agreement, single measures: McGraw and Wong's (1996) ICC(A,1), with
        the interval of their table 7. `rows`, `columns` and `error` are its mean squares."""
        n, k = self.subjects, len(self.means)
        if not np.trace(self.covariance) > _NO_SPREAD:
            return Interval(np.nan, np.nan, np.nan)
        rows, columns = self.covariance.sum() / k, n * self.means.var(ddof=1)
        error = (np.trace(self.covariance) - rows) / (k - 1)
        rest = k * columns + (k * n - k - n) * error
        if rest < _NO_SPREAD * rows:
            return Interval(1.0, 1.0, 1.0)

        def icc_at(ratio: float) -> float:
            return float(n * (ratio * rows - error) / (rest + n * ratio * rows))

        icc = icc_at(1)
        a, b = k * icc * columns, (n * (1 - icc) + k * icc * (n - 1)) * error
        freedom = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
        low, high = 1 / fdtri(n - 1, freedom, 0.975), fdtri(freedom, n - 1, 0.975)
        return Interval(icc, icc_at(low), icc_at(high))

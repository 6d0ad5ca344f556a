"""How well clinical measurements agree with those from the tracings (Bland and Altman)."""

from typing import Any

import numpy as np
import pandas as pd

from endotrace.evaluation.statistics import mean_interval, subject_means
from endotrace.evaluation.summary import groups, interval_columns

MEASURES = {"fac_percent": "Fractional area change", "ef_percent": "Ejection fraction"}
"""Each measure's column and its name in print; the tracing's value is in `expert_<column>`."""


def measured_pairs(agreement: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The clips whose tracing gives `measure`, with the method's `difference` from it and the
    `average` of the two. Both are NaN where the method gave no value."""
    ours, expert = agreement[measure].astype(float), agreement[f"expert_{measure}"].astype(float)
    return agreement.assign(difference=ours - expert, average=(ours + expert) / 2)[expert.notna()]


def is_flagged(pairs: pd.DataFrame) -> pd.Series:
    return pairs["flags"].fillna("") != ""


def limits_of_agreement(pairs: pd.DataFrame) -> tuple[float, float, float]:
    """The bias, and the bias less and plus 1.96 standard deviations of a single difference.

    Every subject weighs the same. Its repeats are not averaged first: that would narrow the limits.
    """
    means = subject_means(pairs["difference"], pairs["subject"])
    if len(means) < 2:
        return float(means[0]) if len(means) else np.nan, np.nan, np.nan
    bias = float(means.mean())
    squares = subject_means((pairs["difference"] - bias) ** 2, pairs["subject"])
    reach = 1.96 * float(np.sqrt(squares.sum() / (len(squares) - 1)))
    return bias, bias - reach, bias + reach


def agreement_table(agreement: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """One row per measure, method and view, in percentage points: method minus tracing."""
    rows = [
        {"measure": measure} | keys | _agreement(pairs, seed)
        for measure in MEASURES
        for keys, pairs in groups(measured_pairs(agreement, measure), ["method", "view"])
    ]
    columns = ["measure", "method", "view", "subjects", "clips", "failures", "flagged"]
    columns += [*interval_columns("bias"), "lower_limit", "upper_limit"]
    return pd.DataFrame(rows, columns=[*columns, *interval_columns("mean_absolute_error")])


def _agreement(pairs: pd.DataFrame, seed: int) -> dict[str, Any]:
    differences, subjects = pairs["difference"], pairs["subject"]
    _, lower, upper = limits_of_agreement(pairs)
    return {
        "subjects": subjects.nunique(),
        "clips": len(pairs),
        "failures": int(differences.isna().sum()),
        "flagged": int(is_flagged(pairs).sum()),
        **mean_interval(differences, subjects, seed).columns("bias"),
        "lower_limit": lower,
        "upper_limit": upper,
        **mean_interval(differences.abs(), subjects, seed).columns("mean_absolute_error"),
    }

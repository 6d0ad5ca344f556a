"""How well clinical measurements agree with those from the tracings, as a validation reports it."""

from typing import Any

import numpy as np
import pandas as pd

from endotrace.evaluation.correlation import Readings
from endotrace.evaluation.measures import BIPLANE, MEASURES
from endotrace.evaluation.pairs import is_flagged, measured_pairs
from endotrace.evaluation.statistics import mean_interval, subject_mean, subject_means
from endotrace.evaluation.summary import groups, interval_columns

EF_BANDS = ("under 40", "40 to 49", "50 or more")
_EF_EDGES = (-np.inf, 40, 50, np.inf)

_ERRORS = [
    *("subjects", "clips", "failures", "flagged"),
    *(*interval_columns("bias"), "lower_limit", "upper_limit"),
    *interval_columns("mean_absolute_error"),
]
_COVERAGE = ["intervals", "coverage_percent", "interval_width"]


def agreement_table(agreement: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """One row per measure, method and view of `figure_pairs`: method minus tracing."""
    rows = [
        _named(measure, keys)
        | {"unit": unit}
        | _errors(pairs, seed)
        | _relative_error(pairs, unit)
        | _correlations(pairs)
        | _coverage(pairs)
        for measure, (_, unit, _) in MEASURES.items()
        for keys, pairs in groups(measured_pairs(agreement, measure), ["method", "view"])
    ]
    columns = ["measure", "method", "view", *_ERRORS, "unit", "relative_error_percent"]
    columns += [*interval_columns("icc"), "correlation", "slope", *_COVERAGE]
    return pd.DataFrame(rows, columns=columns)


def ef_band_table(agreement: pd.DataFrame, *, seed: int = 0) -> pd.DataFrame:
    """The ejection fraction's errors by method, view and the band that the tracing's lies in."""
    rows = [
        _named("ef_percent", keys)
        | {"band": band, "same_band_percent": _same_band_percent(pairs)}
        | _errors(pairs, seed)
        | _coverage(pairs)
        for keys, whole in groups(measured_pairs(agreement, "ef_percent"), ["method", "view"])
        for band, pairs in whole.groupby(_band(whole["tracing"]), observed=True)
    ]
    columns = ["measure", "method", "view", "band", *_ERRORS, "same_band_percent", *_COVERAGE]
    return pd.DataFrame(rows, columns=columns)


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


def _named(measure: str, keys: dict[str, Any]) -> dict[str, Any]:
    """By its column in `measurements.csv`."""
    return keys | {"measure": f"biplane_{measure}" if keys["view"] == BIPLANE else measure}


def _errors(pairs: pd.DataFrame, seed: int) -> dict[str, Any]:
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


def _relative_error(pairs: pd.DataFrame, unit: str) -> dict[str, float]:
    shares = (pairs["difference"] / pairs["tracing"]).abs().where(pairs["tracing"] != 0)
    error = 100 * subject_mean(shares, pairs["subject"]) if unit == "ml" else np.nan
    return {"relative_error_percent": error}


def _correlations(pairs: pd.DataFrame) -> dict[str, float]:
    both = Readings.of(pairs[["tracing", "result"]], pairs["subject"])
    return both.icc.columns("icc") | {"correlation": both.correlation, "slope": both.slope}


def _coverage(pairs: pd.DataFrame) -> dict[str, float]:
    pairs = pairs.dropna(subset=["low", "high"])
    covered = pairs["tracing"].between(pairs["low"], pairs["high"])
    return {
        "intervals": len(pairs),
        "coverage_percent": 100 * subject_mean(covered, pairs["subject"]),
        "interval_width": subject_mean(pairs["high"] - pairs["low"], pairs["subject"]),
    }


def _band(ef: pd.Series) -> pd.Series:
    return pd.cut(ef, _EF_EDGES, right=False, labels=EF_BANDS)


def _same_band_percent(pairs: pd.DataFrame) -> float:
    pairs = pairs.dropna(subset="result")
    return 100 * subject_mean(_band(pairs["result"]) == _band(pairs["tracing"]), pairs["subject"])


TABLES = {"agreement": agreement_table, "by_ef_band": ef_band_table}
"""By the names of their files, for the command and for the workflow."""

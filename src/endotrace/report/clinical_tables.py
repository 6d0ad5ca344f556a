"""The table of agreement in parts that each fit the page, with its measures named in words."""

import pandas as pd

from endotrace.evaluation.measures import BIPLANE, MEASURES
from endotrace.evaluation.summary import interval_columns

_TITLES = {
    prefix + column: measure.title
    for column, measure in MEASURES.items()
    for prefix in ("", f"{BIPLANE}_")
}
_NAMING = ["measure", "method", "view"]
_CORRELATION = [*interval_columns("icc"), "correlation", "slope"]
_COVERAGE = ["intervals", "coverage_percent", "interval_width"]


def clinical_tables(agreement: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By title. A part has no rows where the run gives none of its statistics."""
    named = agreement.replace({"measure": _TITLES})
    errors = named.drop(columns=[*_CORRELATION, *_COVERAGE])
    if errors["relative_error_percent"].isna().all():
        del errors["relative_error_percent"]
    correlated = named.loc[named[_CORRELATION].notna().any(axis=1), _NAMING + _CORRELATION]
    bounded = named.loc[named["intervals"] > 0, _NAMING + _COVERAGE]
    return {
        "Agreement of clinical measurements with the tracings": errors,
        "Their intraclass correlation (ICC), Pearson’s correlation and slope": correlated,
        "How often their 90% intervals hold the tracing’s value": bounded,
    }

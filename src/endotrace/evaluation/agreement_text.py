"""The tables of agreement for people: few columns, named in words, with rounded figures."""

from typing import Any

import pandas as pd

from endotrace.evaluation.measures import MEASURES


def agreement_text(table: pd.DataFrame) -> pd.DataFrame:
    """Of `agreement_table`."""
    rows = []
    for row in table.to_dict("records"):
        title, unit, _ = MEASURES[row["measure"].removeprefix("biplane_")]
        own = {
            "ICC": _number(row["icc"], "z.2f"),
            "r": _number(row["correlation"], "z.2f"),
            "slope": _number(row["slope"], "z.2f"),
        }
        rows.append({"measure": f"{title} ({unit})"} | _cells(row, {}, own))
    return _filled(rows)


def ef_band_text(table: pd.DataFrame) -> pd.DataFrame:
    """Of `ef_band_table`."""
    rows = []
    for row in table.to_dict("records"):
        own = {"same band": _number(row["same_band_percent"], ".0f", "%")}
        rows.append(_cells(row, {"tracing's EF": row["band"]}, own))
    return _filled(rows)


def _cells(row: dict[Any, Any], keys: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    error = _number(row["mean_absolute_error"], ".1f")
    if relative := _number(row.get("relative_error_percent"), ".0f", "%"):
        error += f" ({relative})"
    lower, upper = (_number(row[name], "+z.1f") for name in ("lower_limit", "upper_limit"))
    return {
        "method": row["method"],
        "view": row["view"],
        **keys,
        "subjects": str(row["subjects"]),
        "failed": str(row["failures"] or ""),
        "error": error,
        "bias": _number(row["bias"], "+z.1f"),
        "limits": lower and f"{lower} to {upper}",
        **own,
        "coverage": _number(row["coverage_percent"], ".0f", "%"),
        "width": _number(row["interval_width"], ".1f"),
    }


def _number(value: Any, form: str, ending: str = "") -> str:
    return "" if pd.isna(value) else f"{value:{form}}{ending}"


def _filled(rows: list[dict[str, str]]) -> pd.DataFrame:
    """Without the columns that are empty throughout."""
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]

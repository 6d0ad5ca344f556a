"""A method's clinical figures beside the same figures from the tracings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.measurements import clip_table
from endotrace.evaluation.measures import BIPLANE, MEASURES, bounds_of

_BOUNDS = [*bounds_of("ef_percent"), *bounds_of("fac_percent")]


def figure_pairs(ours: list[ClipMeasurement], expert: list[ClipMeasurement]) -> pd.DataFrame:
    """A row for each clip, and one of the view `biplane` for each subject with both apical views.

    The lists hold the same clips in the same order. A tracing's figure is in `expert_<column>`.
    """
    found, traced = figure_table(ours), figure_table(expert)
    if not any(clip.atrium for clip in ours):
        # A method that does not look for the atrium has not failed to find it.
        traced[["la_volume_ml", "biplane_la_volume_ml"]] = np.nan
    traced["source"] = [clip.columns.get("source", "") for clip in ours]
    names = [*MEASURES, *_BOUNDS]

    def side_by_side(prefix: str) -> pd.DataFrame:
        def figures(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
            own = table.reindex(columns=[prefix + name for name in names])
            return own.set_axis(names, axis=1).astype(float)

        identity = traced[["id", "subject", "view", "source"]].assign(flags=found[f"{prefix}flags"])
        theirs = figures(traced, list(MEASURES)).add_prefix("expert_")
        return pd.concat([identity, figures(found, names), theirs], axis=1)

    both = side_by_side("biplane_").assign(id=traced["subject"], view=BIPLANE)
    both = both.dropna(how="all", subset=[f"expert_{name}" for name in MEASURES])
    return pd.concat([side_by_side(""), both.drop_duplicates("subject")], ignore_index=True)


def figure_table(clips: list[ClipMeasurement]) -> pd.DataFrame:
    """`clip_table` with the biplane stroke volume, and none of the sheet's further columns."""
    table = clip_table([replace(clip, columns={}) for clip in clips])
    return table.assign(biplane_stroke_volume_ml=table["biplane_edv_ml"] - table["biplane_esv_ml"])


def measured_pairs(pairs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The rows whose tracing gives `measure`: the method's `result` with its interval from `low`
    to `high`, the `tracing`'s, their `difference` and their `average`. What is lacking is NaN."""
    columns = pairs.reindex(columns=[measure, f"expert_{measure}", *bounds_of(measure)])
    result, tracing, low, high = (values for _, values in columns.astype(float).items())
    return pairs.assign(
        result=result,
        tracing=tracing,
        low=low,
        high=high,
        difference=result - tracing,
        average=(result + tracing) / 2,
    )[tracing.notna()]


def is_flagged(pairs: pd.DataFrame) -> pd.Series:
    return pairs["flags"].fillna("") != ""

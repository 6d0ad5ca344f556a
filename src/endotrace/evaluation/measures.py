"""The clinical figures that are scored against the tracings'."""

from typing import NamedTuple

BIPLANE = "biplane"
"""The view of a figure from a subject's two apical views. A sheet's views are in capitals."""


class Measure(NamedTuple):
    title: str
    unit: str
    """Of a difference."""
    kind: str


MEASURES = {
    "fac_percent": Measure("Fractional area change", "points", "function"),
    "ef_percent": Measure("Ejection fraction", "points", "function"),
    "edv_ml": Measure("End-diastolic volume", "ml", "volumes"),
    "esv_ml": Measure("End-systolic volume", "ml", "volumes"),
    "stroke_volume_ml": Measure("Stroke volume", "ml", "volumes"),
    "la_volume_ml": Measure("Left atrial volume", "ml", "volumes"),
    "gls_percent": Measure("Longitudinal strain", "points", "strain"),
    "gcs_percent": Measure("Circumferential strain", "points", "strain"),
}
"""By their columns in `measurements.csv`."""


def bounds_of(measure: str) -> list[str]:
    """The columns that hold its interval, if it has one."""
    return [f"{measure.removesuffix('_percent')}_{end}_percent" for end in ("low", "high")]

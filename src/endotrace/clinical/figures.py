"""The figures of one clip, and of a subject's two apical views, by their columns' names.

A figure that cannot be had is NaN.
"""

from typing import Any

import numpy as np

from endotrace.clinical.beats import Beat, ends_of
from endotrace.clinical.clip import ClipMeasurement
from endotrace.data.chamber import Discs, simpson_ml
from endotrace.data.views import APICAL_VIEWS

Cells = dict[str, Any]

BIPLANE_VIEWS = ("2CH", "4CH")
_BETWEEN_VIEWS = 0.2
"""The correlation between the errors of one subject's two views."""


def clip_figures(clip: ClipMeasurement) -> Cells:
    cells = stroke_figures(clip, clip.counted_beats)
    if cells and (calibration := clip.calibration):
        cells |= _interval("ef", cells["ef_percent"], calibration.volume_reach * clip.change_doubt)
        cells |= _interval("fac", cells["fac_percent"], calibration.area_reach * clip.change_doubt)
    return cells | {"heart_rate_bpm": 60_000 / clip.cycle_ms}


def stroke_figures(clip: ClipMeasurement, beats: list[Beat]) -> Cells:
    """From the mean ED and the mean ES of `beats`."""
    if not beats:
        return {}
    ed, es = ends_of(beats)
    edv, esv = (_one_plane(clip.discs, frames) for frames in (ed, es))
    millilitres = 1 if clip.unit == "mm" else np.nan
    cells: Cells = {"ef_percent": percent_lost(edv, esv)}
    for name, frames, volume in (("ed", ed, edv), ("es", es, esv)):
        cells[f"{name}_frame"] = frames[0] + 1 if len(frames) == 1 else None
        cells[f"{name}_area"] = clip.areas[frames].mean()
        cells[f"{name}_long_axis"] = clip.lengths[frames].mean()
        cells[f"{name}v_ml"] = volume * millilitres
    if clip.wall_lengths is not None:
        lengths = clip.wall_lengths[ed].mean(), clip.wall_lengths[es].mean()
        cells[strain_column(clip)] = -percent_lost(*lengths)
    if clip.atrium:
        cells["la_volume_ml"] = _one_plane(clip.atrium, es) * millilitres
    return cells | {
        "fac_percent": percent_lost(cells["ed_area"], cells["es_area"]),
        "stroke_volume_ml": (edv - esv) * millilitres,
    }


def biplane_figures(one: ClipMeasurement, other: ClipMeasurement) -> Cells:
    if not (one.beats and other.beats):
        return {}
    strains = [stroke_figures(c, c.counted_beats).get("gls_percent", np.nan) for c in (one, other)]
    cells: Cells = {
        "biplane_gls_percent": np.mean(strains),
        "biplane_flags": ";".join(dict.fromkeys(one.flags + other.flags)),
    }
    if not one.unit == other.unit == "mm":
        return cells
    edv, esv = (
        float(simpson_ml(one.discs.mean(ours), other.discs.mean(theirs)))
        for ours, theirs in zip(one.ends, other.ends, strict=True)
    )
    ef = percent_lost(edv, esv)
    cells |= {"biplane_edv_ml": edv, "biplane_esv_ml": esv, "biplane_ef_percent": ef}
    if one.calibration and other.calibration:
        a = one.calibration.volume_reach * one.change_doubt
        b = other.calibration.volume_reach * other.change_doubt
        cells |= _interval("biplane_ef", ef, np.sqrt(a**2 + b**2 + 2 * _BETWEEN_VIEWS * a * b) / 2)
    if one.atrium and other.atrium:
        atria = one.atrium.mean(one.ends[1]), other.atrium.mean(other.ends[1])
        cells["biplane_la_volume_ml"] = float(simpson_ml(*atria))
    return cells


def volume_curve(clip: ClipMeasurement) -> np.ndarray:
    """Each frame's single-plane volume in millilitres."""
    return simpson_ml(clip.discs, clip.discs) * (1 if clip.unit == "mm" else np.nan)


def strain_curve(clip: ClipMeasurement) -> np.ndarray:
    """Each frame's strain in per cent, from the ED that it follows, or else the first."""
    if clip.wall_lengths is None or not clip.beats:
        return np.full(len(clip.areas), np.nan)
    whole = [beat for beat in clip.beats if not beat.partial] or clip.beats
    eds = np.sort([beat.ed_frame for beat in whole])
    latest = np.maximum(np.searchsorted(eds, np.arange(len(clip.areas)), side="right") - 1, 0)
    return 100 * (clip.wall_lengths / clip.wall_lengths[eds[latest]] - 1)


def strain_column(clip: ClipMeasurement) -> str:
    return "gls_percent" if clip.view in APICAL_VIEWS else "gcs_percent"


def percent_lost(before: float, after: float) -> float:
    return 100 * (1 - after / before) if before > 0 and after > 0 else np.nan


def _one_plane(chamber: Discs, frames: list[int]) -> float:
    discs = chamber.mean(frames)
    return float(simpson_ml(discs, discs))


def _interval(name: str, lost: float, reach: float) -> Cells:
    """`reach` is a share of what is left, 100 - `lost`."""
    margin = (100 - lost) * reach
    return {f"{name}_low_percent": lost - margin, f"{name}_high_percent": min(lost + margin, 100)}

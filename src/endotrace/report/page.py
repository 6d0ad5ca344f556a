"""Putting the report together. Everything that users wrote reaches the page as escaped text."""

import base64
import hashlib
import json
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from endotrace.atomic import atomic_path
from endotrace.evaluation.summary import readable
from endotrace.experiment.outcome import Outcome
from endotrace.plots.comparison import COMPARED_SCORES, ranked
from endotrace.report.cases import TRACING, ranked_cases
from endotrace.report.design import Design
from endotrace.report.pictures import figure_picture
from endotrace.settings.method import DEFAULT_METHOD

_INTERVAL = re.compile(r"\(\S+ to \S+\)$")
_TRACING_COLOUR = "#4dff6a"
_METHOD_COLOURS = (
    *("#ff5252", "#35c9ff", "#ffd21f", "#ff7ae0", "#ff9d2e"),
    *("#a58bff", "#1fe0c4", "#d9b38c", "#5c8dff", "#ffffff"),
)


@dataclass(frozen=True)
class ReportFigure:
    title: str
    png: Path
    caption: Sequence[str] = ()
    """Paragraphs of plain text."""


def write_report(
    path: Path | str,
    *,
    design: Design,
    outcomes: Mapping[str, list[Outcome]],
    metrics: pd.DataFrame,
    measurements: pd.DataFrame,
    summary: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    agreement: Mapping[str, pd.DataFrame] | None = None,
    claims: pd.DataFrame | None = None,
    comparison: ReportFigure | None = None,
    figures: Sequence[ReportFigure] = (),
    settings: Mapping[str, Any],
    seed: int,
    checksums: Mapping[str, str],
) -> None:
    """Write one HTML file that needs no other. `tables` and `agreement` are by title.

    The methods are ranked by `summary`, beside its plot `comparison`. `checksums` are SHA-256.
    Cases are ranked by the default method if it was run, and otherwise by the first.
    """
    rank_by = DEFAULT_METHOD if DEFAULT_METHOD in outcomes else next(iter(outcomes))
    everyone = [outcome for of_method in outcomes.values() for outcome in of_method]
    ids = {outcome.id for outcome in everyone}
    simulated = {o.id for o in everyone if o.columns.get("source") == "simulated"}
    style, script = _asset("report.css"), _asset("report.js")
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=_cell, picture=figure_picture)
    page = environment.get_template("report.html").stream(
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_source_hash(style)}; "
        f"script-src {_source_hash(script)}",
        design=design,
        sequence_count=len(ids),
        simulated_count=len(simulated),
        repeat_count=len({outcome.repeat for outcome in everyone}),
        claims=[] if claims is None else claims.astype(object).fillna("").to_dict("records"),
        ranking=_ranking(summary),
        comparison=comparison,
        tables={title: readable(table) for title, table in tables.items() if len(table)},
        agreement=agreement,
        figures=figures,
        layers=_layers(list(outcomes), rank_by),
        tracing_layer=TRACING,
        rank_by=rank_by,
        ranked_layer=TRACING + 1 + list(outcomes).index(rank_by),
        cases=ranked_cases(outcomes, metrics, measurements, rank_by, design.columns),
        settings=json.dumps(settings, indent=2, default=str, ensure_ascii=False),
        seed=seed,
        checksums=checksums,
        version=metadata.version("endotrace"),
        python=platform.python_version(),
        packages=sorted({(d.name.lower(), d.version) for d in metadata.distributions()}),
    )
    with atomic_path(path) as partial:
        page.dump(str(partial), encoding="utf-8")


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _source_hash(text: str) -> str:
    """Names the only style or script that the browser may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _layers(methods: list[str], rank_by: str) -> list[dict[str, Any]]:
    """The tracing and then each method. More than two contours at first would hide the wall."""
    return [{"name": "tracing", "colour": _TRACING_COLOUR, "on": True}] + [
        {"name": method, "colour": colour, "on": method == rank_by}
        for method, colour in zip(methods, cycle(_METHOD_COLOURS))
    ]


def _ranking(summary: pd.DataFrame) -> list[dict[Any, Any]]:
    """In the plot's order. Each row's `printed` has its scores with their intervals."""
    rows = ranked(summary)
    printed = readable(rows)[list(COMPARED_SCORES)].to_dict("records")
    return rows.assign(printed=pd.Series(printed, rows.index, object)).to_dict("records")


def _cell(value: Any) -> str:
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.3g}"
    # A line may break before an interval, but not inside it.
    return _INTERVAL.sub(
        lambda interval: interval[0].replace(" ", "\N{NO-BREAK SPACE}"), str(value)
    )

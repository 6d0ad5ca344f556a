"""The captions in workflow/report, filled in as Snakemake fills them in for its own report."""

import re
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from endotrace.report.drawn import Drawn


def caption_of(template: Path, drawn: Drawn, **wildcards: str) -> list[str]:
    """Its paragraphs, as plain text."""
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    snakemake = {"params": {"drawn": drawn}, "wildcards": wildcards}
    text = environment.from_string(template.read_text(encoding="utf-8")).render(snakemake=snakemake)
    return [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text.strip())]

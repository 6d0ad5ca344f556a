"""From Snakemake's config to the planned run: all that the Snakefile asks of the library."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from endotrace.errors import InputError
from endotrace.experiment.plan import Plan
from endotrace.experiment.results import Results
from endotrace.settings.run import RunConfig


def plan_run(config: Mapping[str, Any], captions: Path) -> tuple[Plan, Results]:
    """Bad input ends the run here, before any job, with its message and exit status 2."""
    launched = {
        name: os.environ.get(f"ENDOTRACE_{name.upper()}") for name in ("samples", "results")
    }
    try:
        values = {**config, **{name: path for name, path in launched.items() if path}}
        plan = Plan(RunConfig.parse(values, "config"))
        return plan, Results(plan, captions)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        # Snakemake would bury even SystemExit under a traceback of the Snakefile.
        os._exit(2)

"""Running the workflow from an installed package."""

import os
import subprocess
import sys
from pathlib import Path


def snakefile() -> Path:
    """A wheel carries the workflow inside the package; a checkout keeps it at its root."""
    package = Path(__file__).parents[1]
    shipped = package / "shipped" / "Snakefile"
    return shipped if shipped.exists() else package.parents[1] / "Snakefile"


def reproduce(samples: Path | None, out: Path | None, cores: int, extra: list[str]) -> int:
    """Run Snakemake in the current folder, and return its exit status."""
    # Through the environment, since a second --config among `extra` would replace ours.
    chosen = {"ENDOTRACE_SAMPLES": samples, "ENDOTRACE_RESULTS": out}
    environment = os.environ | {name: str(path) for name, path in chosen.items() if path}
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(snakefile())]
    return subprocess.call([*command, "--cores", str(cores), *extra], env=environment)

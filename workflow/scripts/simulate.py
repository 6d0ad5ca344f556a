from pathlib import Path

from endotrace.experiment.script import logged
from endotrace.simulation.cohort import write_cohort

with logged(snakemake):
    write_cohort(Path(snakemake.output.sheet).parent, snakemake.params.settings)

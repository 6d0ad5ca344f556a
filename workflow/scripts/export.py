from pathlib import Path

from endotrace.experiment.script import logged
from endotrace.experiment.exporting import export

with logged(snakemake):
    done = Path(snakemake.output.done)
    export(snakemake.params.outcomes.everyone, done.parent, movies=snakemake.params.movies)
    done.touch()

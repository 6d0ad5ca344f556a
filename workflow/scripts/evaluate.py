from endotrace.experiment.script import logged
from endotrace.experiment.scores import scores_of
from endotrace.io import store

with logged(snakemake):
    store.save(scores_of(snakemake.params.outcomes.everyone), snakemake.output.scores)

from endotrace.experiment.script import logged
from endotrace.experiment.scores import load_scores
from endotrace.experiment.tables import comparison_tables, write_tables

with logged(snakemake):
    params, scores = snakemake.params, load_scores(snakemake.input.scores)
    tables = comparison_tables(scores, params.reference, params.group_by, params.seed)
    write_tables(tables, snakemake.output)

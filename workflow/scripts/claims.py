from endotrace.experiment.script import logged
from endotrace.experiment.scores import load_metrics
from endotrace.experiment.tables import write_table
from endotrace.reproduction.claims import claims_table

with logged(snakemake):
    table = claims_table(snakemake.params.outcomes, load_metrics(snakemake.input.scores))
    write_table(table, *snakemake.output)

from endotrace.experiment.script import logged
from endotrace.experiment.tables import write_table
from endotrace.reproduction.complexity_table import complexity_table

with logged(snakemake):
    write_table(complexity_table(snakemake.params.outcomes), *snakemake.output)

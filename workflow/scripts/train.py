from endotrace.experiment.script import logged
from endotrace.experiment.stored import train_stage

with logged(snakemake):
    files, params = snakemake.input, snakemake.params
    train_stage(params.stage, params.settings, files.cases, files.needs, snakemake.output.part)

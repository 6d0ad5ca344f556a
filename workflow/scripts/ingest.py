from endotrace.experiment.script import logged
from endotrace.experiment.ingesting import as_written, ingest

with logged(snakemake):
    row, sheet = snakemake.params.row, snakemake.input.simulated_sheet
    row = as_written(row, sheet) if sheet else row
    ingest(row, snakemake.output.sequence, snakemake.output.tracing)

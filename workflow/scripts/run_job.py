from endotrace.experiment.jobs.job import run_logged

run_logged(snakemake.params.job, snakemake.output, snakemake.log[0])

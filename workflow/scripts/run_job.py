import gc

from endotrace.experiment.jobs.job import run_logged

# A short job spends a quarter of its time searching its libraries for garbage, as they load and
# again as Python exits. So search less often, and at the end not at all.
gc.set_threshold(200_000)
run_logged(snakemake.params.job, snakemake.output, snakemake.log[0])
gc.freeze()

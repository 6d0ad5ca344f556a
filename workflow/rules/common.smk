from endotrace.experiment.planning import plan_run

CAPTIONS = Path(workflow.basedir) / "workflow/report"
plan, products = plan_run(config, CAPTIONS)
WORK = plan.work
RESULTS = plan.config.results


wildcard_constraints:
    name="[^/]+",


onstart:
    products.remove_unplanned()
    # Under any limit on the rate of jobs, Snakemake 9.27 starts one more perpetual timer with each
    # finished job, and soon takes a core for itself. Our jobs never reach its default limit.
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def job_of(jobs):
    return lambda wildcards: jobs[wildcards.name]


def caption_of(wildcards):
    return (CAPTIONS / f"{wildcards.name}.rst").read_text(encoding="utf-8")


def inputs_of(jobs):
    return lambda wildcards: jobs[wildcards.name].inputs


def doubling(first):
    """A job that is tried again (--retries) asks for twice as much each time."""
    return lambda wildcards, attempt: first * 2 ** (attempt - 1)


rule stamp:
    """Mark the key that a result should have, in place of the key that it had."""
    output:
        stamp=RESULTS / ".stamps/{name}/{key}",
    log:
        RESULTS / "logs/stamp/{name}-{key}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=100,
        runtime=1,
    params:
        folder=subpath(output.stamp, parent=True),
    shell:
        "rm -fv {params.folder:q}/* >{log:q} && touch {output.stamp:q}"

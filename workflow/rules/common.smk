from endotrace.experiment.planning import plan_run

CAPTIONS = Path(workflow.basedir) / "workflow/report"
plan, products = plan_run(config, CAPTIONS)
WORK = plan.work
RESULTS = plan.config.results

# Under any limit on the rate of jobs, Snakemake 9.27 adds one more perpetual timer for each finished
# job, and soon takes a core for itself. Our jobs never reach its default limit, so drop that one.
limit = getattr(workflow.scheduling_settings, "max_jobs_per_timespan", None)
if limit and (limit.max_jobs, limit.timespan) == (100, 1):
    workflow.scheduling_settings.max_jobs_per_timespan = None


wildcard_constraints:
    name="[^/]+",


onstart:
    products.remove_unplanned()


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

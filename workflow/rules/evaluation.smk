from endotrace.experiment.jobs.tabulate import LISTINGS, SUMMARIES


rule score:
    """One method's Dice, distances and clinical measurements."""
    input:
        inputs_of(plan.score),
    output:
        scores=WORK / "scores/{name}.h5",
    log:
        WORK / "logs/score/{name}.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(60),
    params:
        job=job_of(plan.score),
    script:
        "../scripts/run_job.py"


rule tabulate:
    """The tables that compare methods."""
    input:
        products.tables.inputs,
    output:
        listings=[RESULTS / f"tables/{name}.csv" for name in LISTINGS],
        summaries=[report(RESULTS / f"tables/{name}.csv", category="Tables") for name in SUMMARIES],
        markdown=[RESULTS / f"tables/{name}.md" for name in SUMMARIES],
    log:
        RESULTS / "logs/tabulate.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(30),
    params:
        job=products.tables,
    script:
        "../scripts/run_job.py"


rule analyse:
    """The paper's claims, or the complexity of a path's stages."""
    input:
        inputs_of(products.analyses),
    output:
        csv=report(RESULTS / "tables/{name}.csv", category="Tables"),
        markdown=RESULTS / "tables/{name}.md",
    log:
        RESULTS / "logs/analyse/{name}.log",
    wildcard_constraints:
        name="claims|complexity",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(30),
    params:
        job=job_of(products.analyses),
    script:
        "../scripts/run_job.py"

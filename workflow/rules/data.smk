rule simulate:
    """The built-in cohort and its sample sheet."""
    input:
        inputs_of(plan.cohort.simulate),
    output:
        sheet=WORK / "cohorts/{name}/samples.csv",
    log:
        WORK / "logs/simulate/{name}.log",
    threads: 1
    resources:
        mem_mb=doubling(1000),
        runtime=doubling(30),
    params:
        job=job_of(plan.cohort.simulate),
    script:
        "../scripts/run_job.py"


rule ingest:
    """One row of the sheet into HDF5. These come first, so that a bad file stops the run early."""
    input:
        inputs_of(plan.cohort.ingest),
    output:
        sequence=WORK / "sequences/{name}.h5",
        tracing=WORK / "tracings/{name}.h5",
    log:
        WORK / "logs/ingest/{name}.log",
    priority: 3
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(5),
    params:
        job=job_of(plan.cohort.ingest),
    script:
        "../scripts/run_job.py"

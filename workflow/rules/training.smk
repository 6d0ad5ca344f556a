rule prepare:
    """One fold's training subjects, on their working grid."""
    input:
        inputs_of(plan.prepare),
    output:
        basis=WORK / "training/{name}/basis.h5",
        cases=WORK / "training/{name}/cases.h5",
    log:
        WORK / "logs/prepare/{name}.log",
    priority: 2
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(30),
    params:
        job=job_of(plan.prepare),
    script:
        "../scripts/run_job.py"


rule train:
    """One stage of a method: alignment, mean shape, IVM, SVR, a corrective path..."""
    input:
        inputs_of(plan.train),
    output:
        part=WORK / "stages/{name}.h5",
    log:
        WORK / "logs/train/{name}.log",
    priority: 1
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(60),
    params:
        job=job_of(plan.train),
    script:
        "../scripts/run_job.py"

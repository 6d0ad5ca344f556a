rule segment:
    """One test sequence (or `batch` of them) by one method."""
    input:
        inputs_of(plan.segment),
    output:
        segmentation=WORK / "segmentations/{name}.h5",
    log:
        WORK / "logs/segment/{name}.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(4 + plan.config.batch),
    params:
        job=job_of(plan.segment),
    script:
        "../scripts/run_job.py"


rule export:
    """One method's masks, contours and movies."""
    input:
        inputs_of(products.exports),
    output:
        folder=directory(RESULTS / "segmentations/{name}"),
    log:
        RESULTS / "logs/export/{name}.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(60),
    params:
        job=job_of(products.exports),
    script:
        "../scripts/run_job.py"

rule write_report:
    """One offline page with the claims, figures, tables and every test case."""
    input:
        products.report.inputs,
    output:
        page=RESULTS / "report.html",
    log:
        RESULTS / "logs/report.log",
    threads: 1
    resources:
        mem_mb=doubling(4000),
        runtime=doubling(60),
    params:
        job=products.report,
    script:
        "../scripts/run_job.py"

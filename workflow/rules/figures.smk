rule draw:
    """One of the paper's figures, or that of a path's stages."""
    input:
        inputs_of(products.figures),
    output:
        png=report(
            RESULTS / "figures/{name}.png", caption="../report/drawn.rst", category="Figures"
        ),
        pdf=RESULTS / "figures/{name}.pdf",
    log:
        RESULTS / "logs/draw/{name}.log",
    wildcard_constraints:
        name=r"figure\d|complexity",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(15),
    params:
        job=job_of(products.figures),
        caption=caption_of,
    script:
        "../scripts/run_job.py"


rule compare:
    """All methods side by side."""
    input:
        products.comparison.inputs,
    output:
        scores_png=report(
            RESULTS / "figures/comparison.png",
            caption="../report/comparison.rst",
            category="Comparison",
        ),
        scores_pdf=RESULTS / "figures/comparison.pdf",
        agreement_png=report(
            RESULTS / "figures/bland_altman.png",
            caption="../report/bland_altman.rst",
            category="Comparison",
        ),
        agreement_pdf=RESULTS / "figures/bland_altman.pdf",
    log:
        RESULTS / "logs/compare.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(15),
    params:
        job=products.comparison,
    script:
        "../scripts/run_job.py"


rule sweep:
    """A sweep's table and plot."""
    input:
        inputs_of(products.sweeps),
    output:
        csv=RESULTS / "sweeps/{name}.csv",
        markdown=RESULTS / "sweeps/{name}.md",
        png=report(RESULTS / "sweeps/{name}.png", caption="../report/sweep.rst", category="Sweeps"),
        pdf=RESULTS / "sweeps/{name}.pdf",
    log:
        RESULTS / "logs/sweep/{name}.log",
    threads: 1
    resources:
        mem_mb=doubling(2000),
        runtime=doubling(15),
    params:
        job=job_of(products.sweeps),
    script:
        "../scripts/run_job.py"

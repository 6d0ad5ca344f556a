from snakemake.utils import min_version

min_version("9.20")


configfile: str(Path(workflow.basedir) / "config/config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/segmentation.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        tables=rules.tabulate.output,
        analyses=expand(rules.analyse.output, name=products.analyses),
        figures=expand(rules.draw.output, name=products.figures),
        comparison=rules.compare.output,
        sweeps=expand(rules.sweep.output, name=products.sweeps),
        segmentations=expand(rules.export.output, name=products.exports),
        report=rules.write_report.output,
        # Snakemake would not remake a missing stamp for the sake of a file that exists.
        stamps=products.stamps,

from endotrace.experiment.script import logged
from endotrace.experiment.scores import load_scores
from endotrace.experiment.tables import comparison_tables
from endotrace.report.run import write_run_report

with logged(snakemake):
    params, scores = snakemake.params, load_scores(snakemake.input.scores)
    write_run_report(
        snakemake.output.page,
        outcomes=params.outcomes,
        tables=comparison_tables(scores, params.reference, params.group_by, params.seed),
        analyses=snakemake.input.analyses,
        figures=snakemake.input.figures,
        captions=params.captions,
        sheet=params.sheet,
        settings=params.settings,
    )

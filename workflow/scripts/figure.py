from importlib import import_module

from endotrace.experiment.script import logged
from endotrace.experiment.scores import load_metrics
from endotrace.plots.style import save_figure

with logged(snakemake):
    draw = import_module(f"endotrace.reproduction.{snakemake.rule}").draw
    figure = draw(snakemake.params.outcomes, load_metrics(snakemake.input.scores))
    save_figure(figure, *snakemake.output)

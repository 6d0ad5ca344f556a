from endotrace.experiment.script import logged
from endotrace.experiment.stored import listed_examples
from endotrace.io import store
from endotrace.methods.training import prepare

with logged(snakemake):
    files = snakemake.input
    examples = listed_examples(files.examples, files.sequences, files.tracings)
    basis, cases = prepare(examples, snakemake.params.settings.grid)
    store.save(basis, snakemake.output.basis)
    store.save(cases, snakemake.output.cases)

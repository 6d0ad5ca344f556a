# Eleven half cycles of apical echo, every frame traced, each left out in turn. See docs/data.md.
samples: $ENDOTRACE_DATA/camus-sequences/samples.csv
view: 4CH
results: results/camus-sequences
split: leave-one-out
variants:
  path-automatic: {base: path, start.clicks: false}

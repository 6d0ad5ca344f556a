# Apical four-chamber echo at ED and ES: 10 subjects to train on, 30 to test. See docs/data.md.
samples: $ENDOTRACE_DATA/camus-ed-es/samples.csv
view: 4CH
results: results/camus

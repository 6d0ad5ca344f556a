# Short-axis MRI at ED and ES: 10 subjects to train on, 20 to test. See docs/data.md.
samples: $ENDOTRACE_DATA/acdc-short-axis/samples.csv
results: results/acdc

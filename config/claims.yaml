# The methods whose claims docs/claims.md judges. Name it after a data set's overlay, and ask for
# the target `claims`: that trains and segments with nothing else.
results: results/claims
methods: [paper, as-printed, homogeneous, homogeneous-free]
batch: 30

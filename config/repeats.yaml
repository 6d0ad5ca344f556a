# Five splits by subject; claims.csv then says in how many of them each claim holds.
results: results/repeats
repeats: 5
methods: [paper, as-printed, homogeneous, homogeneous-free, mean-shape]
batch: 30

# What each part of the paper's model is worth.
results: results/ablations
methods: [paper, mean-shape]
batch: 30
variants:
  no-coordinates: {base: paper, features.coordinates: false}
  no-time: {base: paper, features.time_scale: 0}
  no-neighbourhood: {base: paper, features.neighbourhood: false}
  no-length: {base: paper, level_set.length_weight: 0}
  no-shape-prior: {base: paper, level_set.shape_weight: 0}
  no-theta-prior: {base: paper, level_set.prior_weight: 0}
  theta-frozen: {base: paper, level_set.free: none}
sweeps:
  shape-weight: {methods: [paper], setting: level_set.shape_weight, values: [0, 1, 2, 4]}

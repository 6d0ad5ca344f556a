# What each idea of path learning is worth, and each part of `path`.
results: results/path-variants
methods: [path, path-excerpt, excerpt-single, auto-context, excerpt-unstacked, paper-corrected]
reference: path-excerpt
batch: 30
variants:
  # The networks still weigh the evidence, but do not place the boundary.
  path-cascades-only: {base: path, fusion.boundary: false}
  path-one-member: {base: path, cascade.members: 1, refinement.members: 1}

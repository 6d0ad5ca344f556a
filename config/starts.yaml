# Clicks against the automatic start, and clicks spoilt on purpose, on top of their own error.
results: results/starts
methods: [path, paper]
batch: 30
variants:
  path-automatic: {base: path, start.clicks: false}
  path-clicks-as-start-only: {base: path, fusion.centre_click: false}
  paper-automatic: {base: paper, start.clicks: false}
sweeps:
  centre-error: {methods: [path, paper], setting: start.centre_error_px, values: [0, 4, 8, 16]}
  direction-error: {methods: [path, paper], setting: start.direction_error_deg, values: [0, 15, 30]}

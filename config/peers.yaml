# Established methods beside ours, from both starts. The U-Net is in unet.yaml.
results: results/peers
methods: [path, paper, mean-shape, chan-vese, atlas]
reference: path
batch: 30
variants:
  path-automatic: {base: path, start.clicks: false}
  paper-automatic: {base: paper, start.clicks: false}
  mean-shape-automatic: {base: mean-shape, start.clicks: false}
  chan-vese-automatic: {base: chan-vese, start.clicks: false}
  atlas-automatic: {base: atlas, start.clicks: false}

# The U-Net, from both starts. It needs the `unet` extra, and 15 CPU minutes for each fold.
results: results/peers
variants:
  u-net-clicks: {base: u-net}
  u-net-automatic: {base: u-net, start.clicks: false}

"""A small augmented U-Net. PyTorch is imported only once it is trained or run."""

"""The numerics of `path`: from pose, through shape, to the boundary itself."""

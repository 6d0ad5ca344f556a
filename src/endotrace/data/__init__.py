"""The types that all else shares, outlines, and the working grid."""

"""Contour distances, clinical measurements, quality flags, statistics and claims."""

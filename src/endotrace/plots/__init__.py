"""Plots that serve any method or data, and the style that all figures share."""

"""Scores against a tracing, and their statistics."""

"""The stages of `path`."""

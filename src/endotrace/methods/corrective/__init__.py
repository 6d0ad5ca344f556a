"""The stages of corrective learning and of the path built from it."""

"""A person's points on a wall: as evidence against a model's contours, or as a tracing."""

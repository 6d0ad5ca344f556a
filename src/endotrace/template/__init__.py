"""The transform to template space, and all that is learned about it."""

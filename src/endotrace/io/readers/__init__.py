"""One reader per family of image files."""

"""Path learning: a sequence of segmentation problems of rising complexity."""

"""The path-learning excerpt: pixel classifiers on problems of rising complexity."""

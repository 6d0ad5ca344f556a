"""The workflow's plan: folds, keys, paths and outcomes."""

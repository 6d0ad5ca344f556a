"""What the workflow plans and runs: folds, keyed jobs and their outcomes."""

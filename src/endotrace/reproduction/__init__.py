"""The paper's section 5: its claims and its figures, from a run's outcomes."""

"""The built-in, simulated short-axis cohort."""

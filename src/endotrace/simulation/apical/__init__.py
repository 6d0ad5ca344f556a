"""The simulated apical cohort: four- and two-chamber views of one moving 3-D heart."""

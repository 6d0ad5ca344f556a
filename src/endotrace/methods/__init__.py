"""The methods by name, as graphs of stages, and the models that they train."""

"""The penalized logistic model: extended image, import vector machine and level set."""

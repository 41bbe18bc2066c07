"""Which column plays which role: from the options, then from a model, then by inference."""

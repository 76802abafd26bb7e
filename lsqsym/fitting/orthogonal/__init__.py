"""Error bars on the inputs: the fit with the least orthogonal distance."""

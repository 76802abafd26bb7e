"""AR(1) errors: the steps between rows, the likelihood of their correlation, and the fitter."""

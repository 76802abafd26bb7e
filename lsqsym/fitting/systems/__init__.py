"""Several equations, and observation equations. Each set that shares unknowns is one ordinary fit of stacked rows."""

"""Code for several linear equations: their plan, and what a target must offer to print it."""

"""The spelling of C, and the running of it, which the target, exports and grids share."""

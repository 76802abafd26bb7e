"""Block elimination, which fits categories and splines without a column for each coefficient."""

"""A fit at new points: values, intervals, and the solution for any one variable."""

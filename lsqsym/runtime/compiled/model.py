"""What compiled code asks of a model. Each generated file defines these names.

The variables are a tuple of arrays, and the weights are an array or None. The other
lists of numbers are tuples, which cost nothing to make.
"""

from typing import Any

TERM_ZEROS: Any = ()  # A zero for each term.
FACTOR_ZEROS: Any = ()  # A zero for each factor.
PART_ZEROS: Any = ()  # A zero for each of the `row_parts`.
CONSTANT: Any = None  # Which column is all ones, or -1.
ROUNDS_FACTORS: Any = None


def inlined(function: Any) -> Any:
    """A decorator: compile into the caller."""


row_factors: Any = None  # (variables, constants, row)
row_columns: Any = None  # (variables, weights, constants, origin, trial, row)
sum_rows: Any = None  # (variables, weights, constants, origin, trial)
sum_stretch: Any = None  # The same, and then the first row and the end.
# The `rounded_parts`, and then a zero.
row_parts: Any = None  # (variables, constants, origin, row)
store_row: Any = None  # (columns, tile, row), for a model that is summed in tiles.
first_rows: Any = None  # (table, count): the variables, from a table's rows.

# The Model's methods, compiled.
solve_sums: Any = None
expand_multipliers: Any = None
bounds_of: Any = None

# Only a model of several equations has these.
COEFFICIENT_ZEROS: Any = ()  # A zero for each coefficient.
EQUATION_COUNT: Any = None
advance_sets: Any = None  # (firsts, steps, residuals, progress)

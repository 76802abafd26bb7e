"""The bytes of stack to allow for a header's deepest call.

Everything is counted in plain numbers, from the structs and local arrays in templates/c. What the compiler adds is
measured, and the tests hold the total against emulated chips.
"""

from math import ceil

import numpy as np

from lsqsym.codegen.c.equations import SystemTables
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.plan import Plan

_WIDE = 3  # Plain numbers in a wide one.
_FRAMES = 70  # Saved registers and scalars in the deepest chain of calls.
_LIBRARY_FRAMES = 100  # The same for the C library's functions, such as pow.
_STATE_SCALARS = 2 * _WIDE + 2  # A state's two counts, its scale and what it refused.
_COLUMN_MEASURES = 4  # A column's blur, its norm, and its error from each of two causes.
_ROW_MEASURES = _COLUMN_MEASURES + 3  # A system's row also has a remainder, a doubt and how far it is moved.
_ROUNDED_TO = 50  # Bytes. An allowance should not look exact.


def stack_bytes(plan: Plan, precision: str) -> int:
    width, model = plan.size + 1, plan.model
    matrices = 2 if model.constraints else 1  # Constraints keep the free combinations beside the triangle.
    solve = matrices * _WIDE * (plan.free + 1) * width + _ROW_MEASURES * width
    if plan.to_terms or model.is_restricted:
        solve += 4 * _WIDE * width  # Room for the rows in which combinations are rewritten as the model's terms.
    return _deepest_call(plan, solve, precision)


def system_stack_bytes(tables: SystemTables, precision: str) -> int:
    plan, height = tables.plan, tables.largest + 1
    largest_set = 2 * _WIDE * height**2 + _ROW_MEASURES * height  # Its sums are kept beside its triangle.
    way_back = _WIDE * (height + plan.width)  # A combination of the terms, and one of the columns.
    solve = largest_set + way_back + _COLUMN_MEASURES * plan.width
    solve += _FRAMES  # Its chain of calls is twice as deep.
    if tables.is_linked:  # Each equation's state is copied, to be moved to one origin.
        solve += len(plan.responses) * _state_numbers(plan.union)
    return _deepest_call(plan.union, solve, precision)


def _state_numbers(plan: Plan) -> int:
    for_each_column = 2  # When it was last not zero, and its carried error.
    if plan.has_computed_factors:
        for_each_column += 2 * _WIDE  # Its squared error from each of two causes.
    origin_and_constants = len(plan.factors) + len(plan.model.constants)
    return _WIDE * len(plan.sums) + origin_and_constants + for_each_column * (plan.size + 1) + _STATE_SCALARS


def _deepest_call(plan: Plan, solve: int, precision: str) -> int:
    """In bytes, given the plain numbers that the solve holds."""
    width, state = plan.size + 1, _state_numbers(plan)
    # A sample has its columns with and without the weight, the products, and room to work out each factor.
    sample = _WIDE * (2 * width + len(plan.products) + 2 * len(plan.factors))
    if plan.has_computed_factors:
        sample += 2 * width + _LIBRARY_FRAMES  # With each column's error from both causes.
    # A heavy sample is a state of its own. Merging it copies another, and needs room for a wide row.
    adding = state + max(sample, state + _WIDE * width)
    numbers = _FRAMES + max(solve, adding)
    return _ROUNDED_TO * ceil(numbers * np.dtype(REALS[precision]).itemsize / _ROUNDED_TO)

"""The stack to allow for a header's deepest call."""

from math import ceil

import numpy as np

from lsqsym.codegen.c.equations import SystemTables
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.plan import Plan

_FRAMES = 70  # Saved registers and scalars in the deepest chain of calls, in plain numbers.


def stack_bytes(plan: Plan, precision: str) -> int:
    """An allowance for the deepest call on a small chip, counted in plain numbers."""
    width, model = plan.size + 1, plan.model
    system = 3 * (plan.free + 1) * width * (2 if model.constraints else 1) + 7 * width
    if plan.to_terms or model.is_restricted:
        system += 12 * width
    return _deepest_call(plan, system, precision)


def system_stack_bytes(tables: SystemTables, precision: str) -> int:
    union, height = tables.plan.union, tables.largest + 1
    system = 6 * height**2 + 10 * height + 7 * tables.plan.width + _FRAMES  # Its chain of calls is twice as deep.
    copied = len(tables.plan.responses) * _state_numbers(union) if tables.is_linked else 0
    return _deepest_call(union, system + copied, precision)


def _state_numbers(plan: Plan) -> int:
    for_each_column = 8 if plan.has_computed_factors else 2
    return 3 * len(plan.sums) + len(plan.factors) + len(plan.model.constants) + for_each_column * (plan.size + 1) + 8


def _deepest_call(plan: Plan, solve: int, precision: str) -> int:
    """In bytes, given the plain numbers that the solve holds."""
    width, state = plan.size + 1, _state_numbers(plan)
    sample = 3 * (2 * width + len(plan.products)) + 6 * len(plan.factors)
    if plan.has_computed_factors:
        sample += 2 * width + 100  # The C library's functions have frames of their own.
    # A heavy sample is a state of its own, and merging copies another.
    numbers = _FRAMES + max(solve, state + sample, 2 * state + 3 * width)
    return 50 * ceil(numbers * np.dtype(REALS[precision]).itemsize / 50)

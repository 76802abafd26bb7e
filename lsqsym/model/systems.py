"""Several equations as one. Each row of the data gives a row for each equation, so S_r is the sum of theirs."""

from collections.abc import Sequence

import sympy as sp

# Which equation a stacked row belongs to, counted from 0. The brackets keep it apart from a column.
EQUATION = sp.Symbol("(equation)")


def stacked(parts: Sequence[sp.Expr]) -> sp.Expr:
    """What is parts[k] in the rows of equation k."""
    if len(set(parts)) == 1:
        return parts[0]
    *earlier, last = parts
    branches = [(part, sp.Eq(EQUATION, k, evaluate=False)) for k, part in enumerate(earlier)]
    return sp.Piecewise(*branches, (last, True), evaluate=False)

"""Splits a right side into one term for each coefficient."""

from collections.abc import Collection

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.text import to_text

# A coefficient's term, and under the key 1 whatever has no coefficient.
Parts = dict[sp.Expr, sp.Expr]


class NotLinearError(LsqError):
    def __init__(self, part: sp.Expr, coefficients: Collection[sp.Symbol]) -> None:
        names = " and ".join(sorted(to_text(each) for each in part.free_symbols if each in coefficients))
        super().__init__(f"The model is not linear in {names}: see {to_text(part)}.")


def linear_parts(expression: sp.Expr, coefficients: frozenset[sp.Symbol]) -> Parts:
    """Nothing is expanded, so each term stays as it was written."""
    if expression in coefficients:
        return {expression: sp.S.One}
    if not expression.free_symbols & coefficients:
        return {sp.S.One: expression}
    if expression.is_Add:
        gathered: dict[sp.Expr, list[sp.Expr]] = {}
        for summand in expression.args:
            for key, term in linear_parts(summand, coefficients).items():
                gathered.setdefault(key, []).append(term)
        return {key: sp.Add(*terms) for key, terms in gathered.items()}
    if expression.is_Mul:
        known, unknown = sp.sift(expression.args, lambda factor: not factor.free_symbols & coefficients, binary=True)
        parts = [linear_parts(factor, coefficients) for factor in unknown]
        if len(parts) == 1:
            return {key: sp.Mul(*known, term) for key, term in parts[0].items()}
    if isinstance(expression, sp.Piecewise) and not any(
        test.free_symbols & coefficients for _, test in expression.args
    ):
        branches = [(linear_parts(branch, coefficients), test) for branch, test in expression.args]
        keys = {key for branch, _ in branches for key in branch}
        return {key: sp.Piecewise(*((branch.get(key, 0), test) for branch, test in branches)) for key in keys}
    raise NotLinearError(expression, coefficients)

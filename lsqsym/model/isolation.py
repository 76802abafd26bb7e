"""Rearranges an equation that has unknowns on its left side, so that what was measured stands there alone.

The difference of the two sides is never minimised as it stands, since its unknowns could shrink it to zero.
"""

from collections.abc import Collection, Sequence
from itertools import islice

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.columns import listed
from lsqsym.model.sphere_form import refuse_other_form_of_sphere
from lsqsym.model.text import to_text
from lsqsym.model.written import Sides, Written, names_of

_MOST_UNKNOWNS_TO_TEST = 12  # An exact rank of more takes over a tenth of a second.


def arranged(sides: Sides, written: Written, unknowns: Collection[str], measurable: Sequence[str]) -> Sides:
    """The same sides, where they need no change. `measurable` are the variables that may be isolated."""
    left, right = sides
    if names_of(left) & {*unknowns} and not names_of(right) & {*unknowns}:
        left, right = right, left
    is_implicit = left.is_number and bool(names_of(right) & {*measurable})
    if not names_of(left) & {*unknowns} and (not is_implicit or written.is_linear_in(unknowns)):
        return Sides(left, right)

    if len(written.equations) > 1 and not names_of(left, right) & {*measurable}:
        return _as_observation(left - right, unknowns)

    # y is what is usually measured, and then whatever was written first.
    for name in sorted(measurable, key=lambda each: (each != "y", each not in names_of(left))):
        if (value := _solved(left - right, sp.Symbol(name))) is not None:
            _require_determined(value, written.in_order(names_of(value) & {*unknowns}), name)
            return Sides(sp.Symbol(name), value)
    refuse_other_form_of_sphere(written, sides)
    raise LsqError(
        f"No variable can be isolated in {to_text(sides.left)} = {to_text(sides.right)}, and its unknowns could shrink "
        "the difference of its sides to zero on any data. Write it with one variable on the left, or as a sum of "
        "terms with no constant, as in 1 = a*x^2 + b*y^2 + c*x + d*y."
    )


def _as_observation(difference: sp.Expr, unknowns: Collection[str]) -> Sides:
    """What is known goes to the left. It sets the scale, so these unknowns cannot shrink the difference."""
    known, rest = difference.as_independent(*map(sp.Symbol, unknowns), as_Add=True)
    return Sides(-known, rest)


def _solved(difference: sp.Expr, variable: sp.Symbol) -> sp.Expr | None:
    """Undoes what is done to a variable that occurs once. None if a step, such as a square, has no one inverse."""
    if difference.count(variable) != 1:
        return None
    node, value = difference, sp.S.Zero
    while node != variable:
        inner = next(each for each in node.args if each.has(variable))
        others = [each for each in node.args if each is not inner]
        if node.is_Add:
            value -= sp.Add(*others)
        elif node.is_Mul:
            value /= sp.Mul(*others)
        elif isinstance(node, sp.log):
            value = sp.exp(value)
        elif isinstance(node, sp.exp):
            value = sp.log(value)
        elif node.is_Pow and inner is node.exp:
            value = sp.log(value) / sp.log(node.base)
        elif node.is_Pow and not node.exp.is_even:
            value **= 1 / node.exp
        else:
            return None
        node = inner
    return value if value.free_symbols else None


def _require_determined(value: sp.Expr, unknowns: Sequence[str], variable: str) -> None:
    """In a*x + b*y = c, any multiple of the unknowns gives the same line."""
    if len(unknowns) > _MOST_UNKNOWNS_TO_TEST or not value.is_rational_function():
        return
    symbols = [*map(sp.Symbol, unknowns)]
    variables = sorted(value.free_symbols - {*symbols}, key=str)
    # Square roots of primes, to a few digits, meet no relation that the formula does not force.
    numbers = (sp.Rational(round(prime**0.5 * 1e6), 10**6) for prime in sp.primerange(2, 10**6))
    slopes = sp.Matrix([value]).jacobian(symbols).xreplace(dict(zip(symbols, numbers, strict=False)))
    points = [dict(zip(variables, islice(numbers, len(variables)), strict=True)) for _ in symbols]
    determined = sp.Matrix.vstack(*(slopes.xreplace(point) for point in points)).rref()[1]
    if loose := [name for k, name in enumerate(unknowns) if k not in determined]:
        options = " ".join(f"--const {name}=VALUE" for name in loose)
        raise LsqError(
            f"As {variable} = {to_text(value)}, many values of {listed(unknowns)} give the same curve, so no data can "
            f"determine them all. Fix what is known, as with {options}."
        )

"""The fitted value by Horner's rule, in any target's spelling."""

from collections.abc import Sequence

import sympy as sp

from lsqsym.algebra.horner import Monomial, nested
from lsqsym.codegen.plan import Factor, Plan
from lsqsym.codegen.printing import Printer


def horner(
    plan: Plan, code: Printer, origin: Sequence[str], multipliers: Sequence[str]
) -> tuple[list[tuple[str, str]], str]:
    """Assignments, and then the fitted value by Horner's rule about the origin. An origin of zero is empty."""
    powers = tuple(monomial[:-1] for monomial in plan.monomials[: plan.size])
    return nested_text(plan.factors[:-1], powers, plan.model.offset, code, origin, multipliers)


def nested_text(
    factors: Sequence[Factor],
    powers: tuple[Monomial, ...],
    offset: sp.Expr,
    code: Printer,
    origin: Sequence[str],
    multipliers: Sequence[str],
) -> tuple[list[tuple[str, str]], str]:
    """As `horner`. The last origin is the response's."""
    steps, rest = [], [origin[-1]] if origin[-1] else []
    if not powers:
        return [], code.plain(offset)
    if offset != 0:
        rest.append(code.names.new("known"))
        steps.append((rest[-1], code.plain(offset)))
    # A variable is shifted in place, so only after everything else has read it.
    for factor, start in sorted(zip(factors, origin, strict=False), key=lambda pair: pair[0].expression.is_Symbol):
        if start or not factor.expression.is_Symbol:
            name, value = code.name(factor.symbol), code.plain(factor.expression)
            steps.append((name, f"{value} - {start}" if start else value))

    def times(place: int, parts: list[str]) -> str:
        return f"{code.name(factors[place].symbol)} * " + (parts[0] if len(parts) == 1 else f"({' + '.join(parts)})")

    return steps, " + ".join([*nested(powers, multipliers[: len(powers)], times), *rest])

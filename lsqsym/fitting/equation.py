"""The fitted equation as Python text that reproduces the fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.codegen import plan_of
from lsqsym.fitting.problem import Array
from lsqsym.model import Model, sum_text, to_text


def equation_of(model: Model, fit: Any, points: Sequence[Array]) -> str:
    """In the user's own terms with the fewest digits that reproduce `fit` at `points`, or else about its origin."""
    wanted = np.atleast_1d(fit.predict(*points))
    tolerance = 1e-11 * np.abs(wanted).max()
    symbols = [*map(sp.Symbol, model.inputs)]
    terms, offset = [numeric(term, symbols)(*points) for term in model.terms], numeric(model.offset, symbols)(*points)
    known = [("", part) for part in model.offset.as_ordered_terms() if part != 0]
    for digits in range(11, 18):
        numbers = [f"{value:.{digits}g}" for value in fit.coefficients[: len(terms)]]
        parts = [float(number) * term for number, term in zip(numbers, terms, strict=True)]
        unsure = 2e-16 * np.max(sum(map(np.abs, parts)))
        if np.abs(sum(parts) + offset - wanted).max() + unsure <= tolerance:
            right = sum_text([*zip(numbers, model.terms, strict=True), *known])
            break
    else:
        right = _about_origin(model, fit) + (f" + {sum_text(known)}" if known else "")
    return f"{to_text(model.left)} = {right}".replace("^", "**").replace("+ -", "- ")


def _about_origin(model: Model, fit: Any) -> str:
    plan = plan_of(model)
    factors = []
    for factor, origin in zip(plan.factors, fit.origin.tolist(), strict=True):
        text = to_text(factor.expression)
        factors.append(f"({text} + {-origin!r})" if origin else text if factor.expression.is_Symbol else f"({text})")
    parts = []
    for monomial, multiplier in zip(plan.monomials, fit.multipliers.tolist(), strict=False):
        powers = [factor + f"^{times}" * (times > 1) for factor, times in zip(factors, monomial, strict=True) if times]
        parts.append("*".join([repr(multiplier if powers else multiplier + float(fit.origin[-1])), *powers]))
    return " + ".join(parts)

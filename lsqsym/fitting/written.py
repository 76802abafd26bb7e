"""A fit with categories or splines, written out for an equation or an export."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.inference.estimates import Estimates
from lsqsym.model import limits
from lsqsym.model.expansion import searched_names
from lsqsym.model.markers import ORDER, BSpline, breaks_of, size_of, split
from lsqsym.model.piecewise import Pieces as Pieces
from lsqsym.model.piecewise import in_branches, piecewise, polynomials


def plain_terms(fit: Estimates) -> Iterator[tuple[float, sp.Expr]]:
    """Each coefficient that belongs to no spline, with its term."""
    terms = (term for run in fit.runs for term in run.terms)
    return (
        (value, term) for value, term in zip(fit.coefficients.values(), terms, strict=False) if not term.has(BSpline)
    )


def splines_of(fit: Estimates) -> Iterator[Pieces]:
    multipliers: dict[tuple[sp.Expr, sp.Expr], Array] = {}
    for run in (run for run in fit.runs if run.term.has(BSpline)):
        parts = split(run.term)
        own = multipliers.setdefault((parts.family, parts.rest), np.zeros(size_of(parts.family)))
        own[parts.marker.args[0]] = fit.coefficients[run.coefficient]
    for (family, rest), own in multipliers.items():
        breaks = np.array(breaks_of(family), float)
        members = np.lib.stride_tricks.sliding_window_view(own, ORDER)
        yield Pieces(
            family.args[0], rest, breaks.tolist(), np.einsum("im,imk->ik", members, polynomials(breaks, breaks[:-1]))
        )


def written_curve(fit: Estimates) -> Curve:
    """The same values, from terms of the plain language. It has no band."""
    if not fit.model.has_categories_or_splines:
        return fit.curve
    if fit.model.categories and len(fit.names) > limits.COEFFICIENTS:
        raise LsqError(
            f"An export takes up to {limits.COEFFICIENTS} coefficients. Write them as a table, with -o FILE.csv."
        )
    pairs = [*plain_terms(fit)]
    own = {sp.Symbol(name): _by_level(category, values) for name, category, values in level_values(fit)}
    terms = Terms.plain([in_branches(term).xreplace(own) for _, term in pairs])
    multipliers = np.array([value for value, _ in pairs])
    offset = sp.Add(fit.model.offset.xreplace(own), *map(_in_branches, splines_of(fit)))
    return Curve(terms, multipliers, 0.0, offset, fit.curve.parameters, terms, np.empty(0))


def level_values(fit: Estimates) -> Iterator[tuple[str, sp.Symbol, list[float]]]:
    """Each searched parameter that has a value for each level, with its category and those values."""
    names = searched_names(fit.model, fit.levels)
    for name, category in fit.model.by_level:
        yield name, sp.Symbol(category), [fit.coefficients[each] for each in names[name]]


def _by_level(category: sp.Symbol, values: list[float]) -> sp.Expr:
    *others, last = map(sp.Rational, values)
    return sp.Piecewise(*((value, sp.Eq(category, k)) for k, value in enumerate(others)), (last, True))


def _in_branches(spline: Pieces) -> sp.Expr:
    pieces = [[*map(sp.Rational, numbers)] for numbers in spline.numbers.tolist()]
    return spline.rest * piecewise(spline.argument, [*map(sp.Rational, spline.breaks)], pieces)

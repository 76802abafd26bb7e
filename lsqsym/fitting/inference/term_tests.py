"""Wald's F test of each term, with all the others in the model.

A category's test is whether its levels differ, and a spline's is whether it is more than a constant.
"""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import MOST_DENSE, lengths
from lsqsym.fitting.inference.distributions import chi2_tail, f_tail
from lsqsym.fitting.inference.estimates import Estimates, defined
from lsqsym.model import to_text
from lsqsym.model.markers import Level, size_of

_NO_TEST = math.nan, 0
_ROUNDING = 1e-12  # What is left of an error below this share of it is none.


def term_tests(fit: Estimates, untested: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    if fit.errors is None or not (fit.dof or fit.errors == "absolute"):
        return
    for (family, rest), places in fit.families.items():
        if not places or (family == 1 and rest.is_number) or fit.names[places[0]] in untested:
            continue
        squares, dof = _wald(fit, family, places)
        if not dof:
            continue
        bottom = None if math.isinf(fit.error_dof) else fit.error_dof
        p = chi2_tail(squares, dof) if bottom is None else f_tail(squares / dof, dof, bottom)
        term = _term_text(fit, family, rest, fit.names[places[0]])
        yield {"term": term, "f": defined(squares / dof), "dof": (dof, bottom), "p": defined(p)}


def _wald(fit: Estimates, family: sp.Expr, places: list[int]) -> tuple[float, int]:
    """The statistic, and its degrees of freedom. There are none if the errors cannot test every part of the term."""
    values = fit.solved.coefficients[places]
    rows = fit.solved.root[places]
    any_constant = _spans_a_constant(fit, family, len(places))
    if fit.sandwich and len(places) > MOST_DENSE:  # A robust covariance links every pair of the levels.
        return _NO_TEST
    if fit.clusters:
        is_confined = isinstance(family, Level) and family.args[0].name in fit.confined
        has_errors = all(fit.standard_errors[fit.names[place]] is not None for place in places)
        _, parts = _distance(values, rows, any_constant)
        if is_confined or not has_errors or parts > fit.error_dof:
            return _NO_TEST
    return _distance(values, fit.scaled(rows), any_constant)


def _spans_a_constant(fit: Estimates, family: sp.Expr, count: int) -> bool:
    """A category or a spline does if each of its members has a coefficient."""
    if isinstance(family, Level):
        return count == len(fit.levels[family.args[0].name])
    return bool(family != 1 and count == size_of(family))


def _term_text(fit: Estimates, family: sp.Expr, rest: sp.Expr, coefficient: str) -> str:
    other = fit.model.term_text(rest)
    if family == 1:
        return other
    if isinstance(family, Level):
        own = f"{coefficient.partition('[')[0]}[{family.args[0].name}]"
    else:
        own = f"spline({to_text(family.args[0])})"
    if rest == 1:
        return own
    return f"{own}*({other})" if rest.is_Add else f"{own}*{other}"


def _distance(values: Array, factor: Any, any_constant: bool) -> tuple[float, int]:
    """The least |z|² with which factor @ z gives the values, or all but a constant, and the degrees of freedom."""
    errors = lengths(factor)
    if not len(values) or not (errors.any() and np.isfinite(errors).all()):
        return _NO_TEST
    if isinstance(factor, np.ndarray):
        return _distance_of_few(values, factor, np.full(len(values), float(any_constant)))
    return _distance_of_many(values, factor, any_constant)


def _distance_of_few(values: Array, factor: Array, of_constant: Array) -> tuple[float, int]:
    """Any multiple of `of_constant` may be taken from the values. The surest of them settles that multiple."""
    errors = lengths(factor)
    if of_constant.any():
        carrying = np.flatnonzero(of_constant)
        surest = carrying[(errors[carrying] / np.abs(of_constant[carrying])).argmin()]
        multiples = of_constant / of_constant[surest]
        values = values - multiples * values[surest]
        factor = factor - np.outer(multiples, factor[surest])
    sizes = np.where(lengths(factor) > _ROUNDING * errors, lengths(factor), np.inf)
    shortest, _, rank, _ = np.linalg.lstsq(factor / sizes[:, None], values / sizes, rcond=_ROUNDING)
    return float(shortest @ shortest), int(rank)


def _distance_of_many(values: Array, factor: Any, any_constant: bool) -> tuple[float, int]:
    """Most levels have errors of their own, beside a few that are shared. QR turns those levels into a few rows."""
    users = np.bincount(factor.indices, minlength=factor.shape[1])
    own = lengths(factor[:, np.flatnonzero(users == 1)])
    shared = factor[:, np.flatnonzero(users > 1)]
    is_apart = own > 0  # The others are tied by constraints.
    apart, tied = shared[np.flatnonzero(is_apart)], shared[np.flatnonzero(~is_apart)].toarray()

    columns = np.unique(apart.indices)
    of_constant = np.full(len(values), float(any_constant))
    rows = np.column_stack([apart[:, columns].toarray(), of_constant[is_apart], values[is_apart]])
    few: Any = np.linalg.qr(rows / own[is_apart, None], "r")
    over_shared = np.zeros((len(few), shared.shape[1]))
    over_shared[:, columns] = few[:, :-2]

    squares, dof = _distance_of_few(
        np.append(few[:, -1], values[~is_apart]),
        np.block([[over_shared, np.eye(len(few))], [tied, np.zeros((len(tied), len(few)))]]),
        np.append(few[:, -2], of_constant[~is_apart]),
    )
    return squares, dof + len(rows) - len(few)

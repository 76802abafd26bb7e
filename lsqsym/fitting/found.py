"""What generated code found, and what was seen of the rows, as plain data."""

import math
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Array, Curve, Terms
from lsqsym.algebra.horner import Monomial
from lsqsym.codegen import plan_of
from lsqsym.codegen.plan import Plan
from lsqsym.fitting.passes import Totals
from lsqsym.model import Model
from lsqsym.tables import Account, TimeAxis


class Solved(NamedTuple):
    coefficients: Array  # With any searched parameters after them.
    root: Array  # root @ root.T is the covariance for unit noise.
    s_r: float
    s_t: float
    r2: float
    deviation: float  # Of the residuals.
    n: int
    digits: float
    notes: tuple[str, ...] = ()  # A search's warnings.
    remarks: tuple[str, ...] = ()  # On what was searched.

    @classmethod
    def of(cls, found: Any) -> Self:
        dof = found.n - len(found.whitener)
        if dof > 0 and not 1e-300 < found.s_r < 1e300:  # Being a square, it may have left the range of doubles.
            deviation = np.max(found.standard_errors) / np.hypot.reduce(np.abs(found.root), axis=1).max()
        else:
            deviation = math.sqrt(found.s_r / dof) if dof > 0 else math.nan
        return cls(found.coefficients, found.root, found.s_r, found.s_t, found.r2, deviation, found.n, found.digits)


class Seen(NamedTuple):
    dropped: int  # Rows that were incomplete, or that --where left out.
    account: Account
    time_axes: dict[str, TimeAxis]
    points: Array  # Each input's values in a few rows from all over the data.
    # Where they cannot be had from the rows later:
    totals: Totals | None = None
    extent: Array | None = None


def curve_of(model: Model, found: Any) -> Curve:
    terms = terms_of(plan_of(model), found.origin)
    multipliers = found.multipliers[: len(model.terms)]
    return Curve(terms, multipliers, float(found.origin[-1]), model.offset, {}, terms, found.whitener)


def terms_of(plan: Plan, origin: Array) -> Terms:
    return Terms(*_shape(plan), tuple(origin[:-1].tolist()))


@lru_cache(maxsize=64)
def _shape(plan: Plan) -> tuple[tuple[sp.Expr, ...], tuple[Monomial, ...]]:
    """A plan's last factor is the response."""
    factors = tuple(factor.expression for factor in plan.factors[:-1])
    return factors, tuple(monomial[:-1] for monomial in plan.monomials[: plan.size])

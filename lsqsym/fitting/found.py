"""What generated code found, and what was seen of the rows, as plain data."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.horner import Monomial
from lsqsym.algebra.matrices import lengths
from lsqsym.codegen import plan_of
from lsqsym.codegen.plan import Plan
from lsqsym.fitting.passes import Totals
from lsqsym.fitting.rows import Nearest
from lsqsym.fitting.term_norms import measured_terms_of_any_root
from lsqsym.model import Model
from lsqsym.model.expansion import Levels
from lsqsym.runtime.iteration import converged_digits
from lsqsym.runtime.result import Result
from lsqsym.tables import SkippedLines, TimeAxis


class Loss(NamedTuple):
    name: str
    scale: float  # What the loss measures residuals against.
    halved: int  # How many rows lost over half of their weight.
    lowest: tuple[tuple[str, float], ...]  # The places of those that lost most, with what they kept.
    noise: float  # The deviation of a reading that is no outlier.


class Autoregression(NamedTuple):
    rho: float
    memory: float  # ρ on the scale of `correlations`. Between close times, that keeps what ρ itself would round away.
    clock: str  # What the steps between rows were judged by.
    typical_step: float | None  # What ρ is the correlation across, where the times are uneven.
    gaps: int  # In even times.
    log_determinant: float  # Of the errors' correlation matrix.


class Solved(NamedTuple):
    coefficients: Array  # With any searched parameters after them.
    root: Any  # root @ root.T is the covariance for unit noise.
    s_r: float
    s_t: float
    r2: float
    deviation: float  # Of the residuals.
    n: int
    digits: float
    notes: tuple[str, ...] = ()  # A search's warnings.
    remarks: tuple[str, ...] = ()  # On how the rows were used.
    loss: Loss | None = None
    autoregression: Autoregression | None = None
    poisson_likelihood: float | None = None  # Its logarithm, for counts with error bars of sqrt(fitted).
    equal_solutions: tuple[tuple[str, Array], ...] = ()  # Each of the notes that names one, with its coefficients.

    @classmethod
    def of(cls, found: Any) -> Self:
        """From a generated module's Result, or its SearchResult."""
        dof = found.n - len(found.solution.root if isinstance(found, Result) else found.whitener)
        if dof > 0 and not 1e-300 < found.s_r < 1e300 and found.root.any():  # A square can leave the range of doubles.
            deviation = np.max(found.standard_errors) / lengths(found.root).max()
        else:
            deviation = math.sqrt(found.s_r / dof) if dof > 0 else math.nan
        return cls(found.coefficients, found.root, found.s_r, found.s_t, found.r2, deviation, found.n, found.digits)


class Found(NamedTuple):
    solved: Solved
    curve: Curve
    weights: Array | None = None  # Each row's, if the fit decided them.
    nearest: Nearest | None = None


def digits_at_limit(found: Found, response: float, error: float) -> float:
    coefficients, root = found.solved.coefficients, found.solved.root
    whitener = found.curve.whitener
    if found.curve.parameters:  # One with no slope, such as a Gaussian width of zero, has a row and a column of zeros.
        whitener = whitener[whitener.any(axis=1)][:, whitener.any(axis=0)]
    return converged_digits(coefficients, root, whitener, response, error, measured_terms_of_any_root)


def finished(solved: Solved, start: Solved, s_r: float, digits: float) -> Solved:
    """The end of an iteration from the ordinary fit `start`."""
    r2 = 1 - s_r / start.s_t if start.s_t else math.nan
    return solved._replace(s_r=s_r, s_t=start.s_t, r2=r2, digits=min(solved.digits, digits), remarks=start.remarks)


class Seen(NamedTuple):
    dropped: int  # Rows that were incomplete, or that --where left out.
    account: SkippedLines
    time_axes: dict[str, TimeAxis]
    points: Array  # Each input's values in a few rows from all over the data.
    levels: Levels
    # Where they cannot be had from the rows later:
    totals: Totals | None = None
    extent: Array | None = None


def curve_of(model: Model, found: Result) -> Curve:
    plan = plan_of(model)
    terms = terms_of(plan, found.origin)
    level = float(found.origin[-1]) if plan.has_constant else 0.0
    multipliers = np.array(found.solution.multipliers, float)
    whitener = np.reshape(found.solution.root, (len(found.solution.root), len(multipliers)))
    return Curve(terms, multipliers, level, model.offset, {}, terms, whitener)


def terms_of(plan: Plan, centre: Sequence[float]) -> Terms:
    """Only a factor that may be shifted is measured from its centre."""
    origin = (float(start) if factor.shifted else 0.0 for factor, start in zip(plan.factors[:-1], centre, strict=False))
    return Terms(*_shape(plan), tuple(origin))


@lru_cache(maxsize=64)
def _shape(plan: Plan) -> tuple[tuple[sp.Expr, ...], tuple[Monomial, ...]]:
    """A plan's last factor is the response."""
    factors = tuple(factor.expression for factor in plan.factors[:-1])
    return factors, tuple(monomial[:-1] for monomial in plan.monomials[: plan.size])

"""The coefficients of a fit, and how sure they are."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactFit, ExactRows, numeric
from lsqsym.fitting.derived import slope_of
from lsqsym.fitting.distributions import critical_value, t_tails
from lsqsym.fitting.exact import inverse_of
from lsqsym.fitting.passes import Held, Reread, Totals
from lsqsym.fitting.problem import Array
from lsqsym.fitting.spec import biased
from lsqsym.model import Model
from lsqsym.runtime.leverage import orthonormal_terms
from lsqsym.tables import Account, TimeAxis


def defined(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def lengths(rows: Array) -> Array:
    """Of each row, safe from overflow."""
    return np.asarray(np.hypot.reduce(np.abs(rows), axis=-1))


class Sandwich(NamedTuple):
    """A robust covariance: spread @ spread.T is that of the coefficients of the orthonormal terms."""

    name: str
    spread: Array


@dataclass(frozen=True, repr=False, eq=False)
class Estimates:
    model: Model
    solved: Any  # The runtime's Result, or its like from a search.
    chunks: Held | Reread | None  # Another pass over the rows. An Accumulator has none.
    dropped: int
    time_axes: dict[str, TimeAxis]
    points: Array  # Each input's values in a few rows from all over the data.
    totals: Totals | None  # Where they cannot be had from the rows later.
    fractions: ExactFit | None
    absolute: bool  # Whether the rows had error bars, which set the scale of the covariance.
    ridge: float | None
    # Parameters inside the terms. `model` has their values put in, and `solved` lists them after the coefficients.
    searched: tuple[str, ...]
    weighting: str | None  # The column of weights or error bars.
    account: Account  # What was left out of a file, besides incomplete rows.
    level: float
    formulas: Mapping[str, sp.Expr]  # Of the derived quantities.
    sandwich: Sandwich | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.model.coefficients, *self.searched)

    @cached_property
    def exact(self) -> dict[str, Fraction] | None:
        if self.fractions is None:
            return None
        return dict(zip(self.model.coefficients, map(Fraction, self.fractions.solution), strict=True))

    @cached_property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.names, map(float, self.solved.coefficients), strict=True))

    @property
    def skipped(self) -> dict[str, int]:
        return self.account.skipped

    @property
    def n(self) -> int:
        return int(self.solved.n)

    @property
    def free(self) -> int:
        """How many parameters the data decides."""
        return len(self.solved.whitener)

    @property
    def dof(self) -> int | None:
        return None if self.ridge else self.n - self.free

    @property
    def s_r(self) -> float:
        return float(self.solved.s_r)

    @property
    def s_t(self) -> float:
        return float(self.solved.s_t)

    @property
    def digits(self) -> float:
        return float(self.solved.digits)

    @property
    def errors(self) -> str | None:
        """What the standard errors rest on."""
        if self.ridge:
            return None
        return self.sandwich.name if self.sandwich else "absolute" if self.absolute else "classical"

    @cached_property
    def residual_sd(self) -> float | None:
        if not self.dof:
            return None
        if self.fractions is not None:
            return float(sp.sqrt(self.fractions.s_r.evalf(30) / self.dof))
        if 1e-300 < self.s_r < 1e300:
            return math.sqrt(self.s_r / self.dof)
        # S_r, being a square, may have left the range of doubles.
        return defined(np.max(self.solved.standard_errors) / lengths(self.solved.root).max())

    @cached_property
    def spread(self) -> Array:
        """spread @ spread.T is the covariance of the coefficients of the orthonormal terms. NaN if it is undefined."""
        if self.sandwich:
            return self.sandwich.spread
        deviation = 1.0 if self.errors == "absolute" else self.residual_sd
        return np.eye(self.free) * (math.nan if deviation is None else deviation)

    @cached_property
    def standard_errors(self) -> dict[str, float | None]:
        if self._exact_covariance is not None:
            return self._named(float(sp.sqrt(each.evalf(30))) for each in self._exact_covariance.diagonal())
        return self._named(lengths(self.solved.root @ self.spread))

    @cached_property
    def covariance(self) -> Array | None:
        if self._exact_covariance is not None:
            return np.array(self._exact_covariance.tolist(), float)
        factor: Array = self.solved.root @ self.spread
        with np.errstate(over="ignore", invalid="ignore"):
            return None if np.isnan(factor).any() else factor @ factor.T

    @cached_property
    def _exact_covariance(self) -> sp.Matrix | None:
        if self.fractions is None or self.sandwich or self.ridge or not (self.absolute or self.dof):
            return None
        inverse = inverse_of(self.model, self.fractions, weighted=self.weighting is not None)
        return inverse if self.absolute else inverse * self.fractions.s_r / self.dof

    @cached_property
    def t(self) -> dict[str, float | None]:
        pairs = zip(self.coefficients.values(), self.standard_errors.values(), strict=True)
        return self._named(value / error if error else None for value, error in pairs)

    @cached_property
    def p(self) -> dict[str, float | None]:
        return self._named(None if t is None else t_tails(t, self._error_dof) for t in self.t.values())

    @cached_property
    def confidence_intervals(self) -> dict[str, tuple[float, float] | None]:
        return {name: self.around(value, self.standard_errors[name]) for name, value in self.coefficients.items()}

    @cached_property
    def derived(self) -> dict[str, dict[str, float | None]]:
        return {name: self._quantity(formula) for name, formula in self.formulas.items()}

    def _quantity(self, formula: sp.Expr) -> dict[str, float | None]:
        symbols, values = tuple(map(sp.Symbol, self.names)), self.coefficients.values()
        value = defined(float(numeric(formula, symbols)(*values)))
        if value is None:
            return {"value": None, "standard_error": None}
        if self.exact is not None:
            value = float(ExactRows({name: [each] for name, each in self.exact.items()})[formula][0])
        gradient = np.array([slope_of(formula, symbols, symbol)(*values) for symbol in symbols])
        with np.errstate(all="ignore"):
            error = float(lengths(gradient @ self.solved.root @ self.spread))
        return {"value": value, "standard_error": defined(error)}

    def estimate(self, name: str) -> tuple[float | None, float | None]:
        """The value and the standard error of a parameter or a derived quantity."""
        if name in self.formulas:
            return self.derived[name]["value"], self.derived[name]["standard_error"]
        return self.coefficients[name], self.standard_errors[name]

    def around(self, value: float | None, error: float | None) -> tuple[float, float] | None:
        """The confidence interval of a quantity with this standard error."""
        return None if value is None or error is None else (value - self.reach() * error, value + self.reach() * error)

    def reach(self, level: float | None = None) -> float:
        """The half-width of an interval, in standard errors."""
        return critical_value(self.level if level is None else level, self._error_dof)

    def orthonormal_terms(self, *inputs: Array) -> Array:
        """Along a last axis. A search adds the curve's slope along each of its parameters."""
        return np.asarray(
            self.solved.orthonormal_terms(*inputs) if self.searched else orthonormal_terms(self.solved, *inputs)
        )

    def refuse_ridge(self, wanted: str) -> None:
        if self.ridge:
            raise biased(wanted)

    @property
    def _error_dof(self) -> float:
        return math.inf if self.errors == "absolute" else self.dof or 0

    def _named(self, values: Iterable[float | None]) -> dict[str, float | None]:
        return dict(zip(self.names, map(defined, values), strict=True))

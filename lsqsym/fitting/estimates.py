"""The coefficients of a fit, and how sure they are."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactFit, ExactRows
from lsqsym.algebra.curve import Curve, Values, derivative_of
from lsqsym.algebra.evaluate import evaluate
from lsqsym.fitting.distributions import critical_value, t_tails
from lsqsym.fitting.exact import inverse_of
from lsqsym.fitting.extremes import extremes
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.passes import Held, Reread
from lsqsym.fitting.problem import Array
from lsqsym.fitting.spec import biased
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import Model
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
    solved: Solved
    curve: Curve
    chunks: Held | Reread | None  # Another pass over the rows. An Accumulator and a saved fit have none.
    seen: Seen
    fractions: ExactFit | None
    weighting: Weighting | None
    ridge: float | None
    where: str | None
    level: float
    formulas: Mapping[str, sp.Expr]  # Of the derived quantities.
    sandwich: Sandwich | None = None

    @property
    def searched(self) -> tuple[str, ...]:
        """The parameters inside the terms."""
        return tuple(self.curve.parameters)

    @property
    def absolute(self) -> bool:
        """Whether the rows had error bars, which set the scale of the covariance."""
        return self.weighting is not None and self.weighting.absolute

    @property
    def account(self) -> Account:
        return self.seen.account

    @property
    def dropped(self) -> int:
        return self.seen.dropped - self.account.unpicked

    @property
    def time_axes(self) -> dict[str, TimeAxis]:
        return self.seen.time_axes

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
        return len(self.curve.whitener)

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

    @property
    def residual_sd(self) -> float | None:
        return defined(self.solved.deviation) if self.dof else None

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
        return {name: self.bounds(name) for name in self.names}

    @cached_property
    def derived(self) -> dict[str, dict[str, float | None]]:
        keys = "value", "standard_error", "lower", "upper"
        found = {name: (*self.estimate(name), *(self.bounds(name) or (None, None))) for name in self.formulas}
        return {name: dict(zip(keys, numbers, strict=True)) for name, numbers in found.items()}

    def estimate(self, name: str) -> tuple[float | None, float | None]:
        """The value and the standard error of a parameter or a derived quantity."""
        if name not in self.formulas:
            return self.coefficients[name], self.standard_errors[name]
        formula = self.formulas[name]
        if (value := defined(float(evaluate(formula, self.coefficients)))) is None:
            return None, None
        if self.exact is not None:
            value = float(ExactRows({name: [each] for name, each in self.exact.items()})[formula][0])
        gradient = np.array([evaluate(derivative_of(formula, by), self.coefficients) for by in self.names])
        with np.errstate(all="ignore"):
            return value, defined(float(lengths(gradient @ self.solved.root @ self.spread)))

    def bounds(self, name: str) -> tuple[float, float] | None:
        """The confidence interval of a parameter or a derived quantity. An end of the latter's may be infinite."""
        value, error = self.estimate(name)
        if value is None or np.isnan(self.spread).any():
            return None
        if name in self.formulas and self.spread.any() and not self.formulas[name].is_number:
            return extremes(self.formulas[name], self.coefficients, self.solved.root @ self.spread * self.reach())
        return None if error is None else (value - self.reach() * error, value + self.reach() * error)

    def reach(self, level: float | None = None) -> float:
        """The half-width of an interval, in standard errors."""
        return critical_value(self.level if level is None else level, self._error_dof)

    def standard_error_at(self, inputs: Values, count: int, noise: Array | float = 0.0) -> Array:
        """Of the curve at so many points, or with `noise` of its difference from a measurement."""
        unit, band = self._band
        with np.errstate(all="ignore"):
            parts = band @ self.curve.directions(inputs, count)
            return np.asarray(unit * np.sqrt(np.einsum("ij,ij->j", parts, parts) + np.square(noise / unit)))

    @cached_property
    def _band(self) -> tuple[float, Array]:
        """In a unit whose squares stay in range."""
        unit = float(np.abs(self.spread).max()) or 1.0
        return unit, self.spread.T / unit @ self.curve.whitener

    def refuse_ridge(self, wanted: str) -> None:
        if self.ridge:
            raise biased(wanted)

    @property
    def _error_dof(self) -> float:
        return math.inf if self.errors == "absolute" else self.dof or 0

    def _named(self, values: Iterable[float | None]) -> dict[str, float | None]:
        return dict(zip(self.names, map(defined, values), strict=True))

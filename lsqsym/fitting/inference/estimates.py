"""The coefficients of a fit, and how sure they are."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactFit, ExactRows
from lsqsym.algebra.curve import Curve, derivative_of
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.algebra.matrices import MOST_DENSE, column_squares, dense, lengths
from lsqsym.fitting import needs
from lsqsym.fitting.exact import held_at_bounds, inverse_of
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.inference.distributions import critical_value, t_tails
from lsqsym.fitting.inference.extremes import extremes
from lsqsym.fitting.passes import Held, Reread
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import Model, to_text
from lsqsym.model.expansion import Levels, Run, ordinary, runs_of
from lsqsym.model.markers import Level, breaks_of, split
from lsqsym.naming import Names
from lsqsym.tables import SkippedLines, TimeAxis


def defined(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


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
    def has_fitted_weights(self) -> bool:
        """Whether the weights are a formula of the fitted values. S_r is then no measure of one fit against another."""
        return self.weighting is not None and self.weighting.follows_fit

    @property
    def account(self) -> SkippedLines:
        return self.seen.account

    @property
    def dropped(self) -> int:
        return self.seen.dropped - self.account.unpicked

    @property
    def time_axes(self) -> dict[str, TimeAxis]:
        return self.seen.time_axes

    @property
    def levels(self) -> Levels:
        """Each category's, in order."""
        return self.seen.levels

    @property
    def points(self) -> dict[str, Array]:
        """Each input's values in a few rows from all over the data."""
        return dict(zip(self.model.inputs, self.seen.points, strict=True))

    @property
    def knots(self) -> dict[str, list[float]]:
        """Each spline's break points, with both ends."""
        names = Names()
        return {names.new(to_text(each.args[0])): [*map(float, breaks_of(each))] for each in self.model.splines}

    @cached_property
    def runs(self) -> list[Run]:
        return [*runs_of(self.model, self.levels)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*(name for run in self.runs for name in run.names), *self.searched)

    @cached_property
    def families(self) -> dict[tuple[sp.Expr, sp.Expr], list[int]]:
        """The places of the coefficients that make one term, by its category or spline (or 1) and its other factor."""
        found, start = dict[tuple[sp.Expr, sp.Expr], list[int]](), 0
        for run in self.runs:
            parts = split(run.term)
            found.setdefault((parts.family, parts.rest), []).extend(range(start, start + run.size))
            start += run.size
        return found

    @cached_property
    def terms(self) -> dict[str, str]:
        """What each coefficient multiplies. That of a level counts only in its own rows."""
        shown = (split(run.term).rest if run.term.has(Level) else run.term for run in self.runs)
        texts = (to_text(term, self.model.divisors) for term in shown)
        return {name: text for run, text in zip(self.runs, texts, strict=True) for name in run.names}

    @property
    def is_least_squares(self) -> bool:
        """Whether the fit minimises S_r, as the F test of the whole model and the leverages assume."""
        return not (self.solved.loss or self.solved.autoregression)

    @cached_property
    def exact(self) -> dict[str, Fraction] | None:
        if self.fractions is None:
            return None
        return dict(zip(self.model.coefficients, map(Fraction, self.fractions.solution), strict=True))

    @cached_property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.names, self.solved.coefficients.tolist(), strict=True))

    @property
    def skipped(self) -> dict[str, int]:
        return self.account.skipped

    @property
    def n(self) -> int:
        return int(self.solved.n)

    @property
    def free(self) -> int:
        """How many parameters the data decides."""
        return int(self.curve.whitener.shape[0])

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
        if own := self.sandwich or self.solved.loss:
            return own.name
        return "absolute" if self.absolute else "ar1" if self.solved.autoregression else "classical"

    @property
    def residual_sd(self) -> float | None:
        return defined(self.solved.deviation) if self.dof else None

    @cached_property
    def deviation(self) -> float:
        """What the errors are scaled by. NaN if they are undefined."""
        return 1.0 if self.errors == "absolute" else math.nan if self.residual_sd is None else self.residual_sd

    def scaled(self, rows: Any) -> Any:
        """From multiples of the orthonormal terms' coefficients, those of independent errors of unit size."""
        if self.sandwich:
            return np.ascontiguousarray(rows) @ np.ascontiguousarray(self.sandwich.spread)
        return rows * self.deviation

    @cached_property
    def standard_errors(self) -> dict[str, float | None]:
        if self._exact_covariance is not None:
            return self._named(float(sp.sqrt(each.evalf(30))) for each in self._exact_covariance.diagonal())
        return self._named(lengths(self.scaled(self.solved.root)).tolist())

    @cached_property
    def covariance(self) -> Array | None:
        if self._exact_covariance is not None:
            return np.array(self._exact_covariance.tolist(), float)
        if self.free > MOST_DENSE:
            return None
        factor: Array = np.ascontiguousarray(self.scaled(self.solved.root))
        with np.errstate(over="ignore", invalid="ignore"):
            return None if np.isnan(factor).any() else factor @ factor.T

    @cached_property
    def _exact_covariance(self) -> sp.Matrix | None:
        if self.fractions is None or self.sandwich or self.ridge or not (self.absolute or self.dof):
            return None
        inverse = inverse_of(
            held_at_bounds(ordinary(self.model), self.solved), self.fractions, weighted=self.weighting is not None
        )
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
        centre, axes = self._region(formula)
        gradient = np.array([evaluate(derivative_of(formula, by), centre) for by in centre])
        with np.errstate(all="ignore"):
            return value, defined(float(lengths(gradient @ axes)))

    def _region(self, formula: sp.Expr) -> tuple[dict[str, float], Array]:
        """The coefficients that a formula uses, and a square root of their covariance."""
        used = sorted(symbol.name for symbol in formula.free_symbols)
        rows = self.solved.root[np.array([*map(self.names.index, used)], np.intp)]
        return {name: self.coefficients[name] for name in used}, self.scaled(dense(rows))

    def bounds(self, name: str) -> tuple[float, float] | None:
        """The confidence interval of a parameter or a derived quantity. An end of the latter's may be infinite."""
        value, error = self.estimate(name)
        if value is None or math.isnan(self.deviation):
            return None
        if name in self.formulas:
            centre, axes = self._region(self.formulas[name])
            if axes.any():
                return extremes(self.formulas[name], centre, axes * self.reach())
        return None if error is None else (value - self.reach() * error, value + self.reach() * error)

    def reach(self, level: float | None = None) -> float:
        """The half-width of an interval, in standard errors."""
        return critical_value(self.level if level is None else level, self._error_dof)

    def standard_error_at(self, inputs: Values, count: int, noise: Array | float = 0.0) -> Array:
        """Of the curve at so many points, or with `noise` of its difference from a measurement."""
        unit, band = self._band
        with np.errstate(all="ignore"):
            return np.asarray(
                unit * np.sqrt(column_squares(self.curve.combined(band, inputs, count)) + np.square(noise / unit))
            )

    @cached_property
    def _band(self) -> tuple[float, Any]:
        """In a unit whose squares stay in range."""
        unit = self.deviation or 1.0
        return unit, self.scaled(self.curve.whitener.T / unit).T

    def require(self, method: needs.Method) -> None:
        """Refuses what does not go with the way that this fit was made."""
        made_by = [needs.RIDGE] if self.ridge else []
        if self.solved.loss:
            made_by.append(needs.loss(self.solved.loss.name))
        if self.solved.autoregression:
            made_by.append(needs.AR1)
        needs.refuse_clashes([method, *made_by])

    @property
    def _error_dof(self) -> float:
        return math.inf if self.errors == "absolute" else self.dof or 0

    def _named(self, values: Iterable[float | None]) -> dict[str, float | None]:
        return dict(zip(self.names, map(defined, values), strict=True))

"""The coefficients of a fit, and how sure they are."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactFit, ExactRows
from lsqsym.algebra.curve import Curve, derivative_of
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.algebra.matrices import MOST_DENSE, column_squares, dense, lengths
from lsqsym.codegen.search import Search
from lsqsym.fitting import needs
from lsqsym.fitting.exact import held_at_bounds, inverse_of
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.inference.distributions import critical_value, t_tails
from lsqsym.fitting.inference.extremes import extremes
from lsqsym.fitting.inference.spread import Sandwich
from lsqsym.fitting.passes import Held, Reread
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import Model, to_text
from lsqsym.model.expansion import Levels, Run, ordinary, runs_of, searched_names
from lsqsym.model.markers import Level, breaks_of, split
from lsqsym.naming import Names
from lsqsym.tables import SkippedLines, TimeAxis

# A robust error below this share of the classical one is only rounding: the residuals cancel there by construction.
VANISHED = 1e-7


def defined(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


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
    search: Search | None = None  # With the starts and ranges that were asked for. A saved fit has none.

    @cached_property
    def searched(self) -> tuple[str, ...]:
        """The parameters inside the terms, with one such as K[native] for each level."""
        return tuple(chain(*searched_names(self.model, self.levels).values()))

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
        return self.seen.dropped - self.account.set_aside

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

    @property
    def means(self) -> dict[str, float]:
        """Those of the fitted rows, which the model holds as numbers."""
        return {mean.name: float(dict(self.model.values)[mean.name]) for mean in self.model.means}

    @cached_property
    def runs(self) -> list[Run]:
        return [*runs_of(self.model, self.levels)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*(name for run in self.runs for name in run.names), *self.searched)

    @cached_property
    def families(self) -> dict[tuple[sp.Expr, sp.Expr], list[int]]:
        """The places of the coefficients that make one term, by its category or spline (or 1) and its other factor."""
        found: dict[tuple[sp.Expr, sp.Expr], list[int]] = {}
        start = 0
        for run in self.runs:
            parts = split(run.term)
            found.setdefault((parts.family, parts.rest), []).extend(range(start, start + run.size))
            start += run.size
        return found

    @cached_property
    def terms(self) -> dict[str, str]:
        """What each coefficient multiplies. That of a level counts only in its own rows."""
        shown = (split(run.term).rest if run.term.has(Level) else run.term for run in self.runs)
        texts = map(self.model.term_text, shown)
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
        if self.absolute:
            return "absolute"
        return "ar1" if self.solved.autoregression else "classical"

    @property
    def residual_sd(self) -> float | None:
        return defined(self.solved.deviation) if self.dof else None

    @cached_property
    def deviation(self) -> float:
        """What the errors are scaled by. NaN if they are undefined."""
        if self.errors == "absolute":
            return 1.0
        return math.nan if self.residual_sd is None else self.residual_sd

    @property
    def clusters(self) -> int | None:
        """How many there are, if the errors are clustered."""
        return self.sandwich.clusters.number if self.sandwich and self.sandwich.clusters else None

    @property
    def confined(self) -> tuple[str, ...]:
        """The categories that have a level whose rows all lie in one cluster."""
        return self.sandwich.clusters.confined if self.sandwich and self.sandwich.clusters else ()

    @property
    def error_dof(self) -> float:
        """The degrees of freedom of the standard errors, for t and F."""
        if self.clusters:
            return self.clusters - 1
        return math.inf if self.errors == "absolute" else self.dof or 0

    def dof_of(self, name: str) -> float:
        """Of one estimate's standard error."""
        return self.error_dof

    def scaled(self, rows: Any) -> Any:
        """From multiples of the orthonormal terms' coefficients, those of independent errors of unit size."""
        return self.sandwich.root(rows) if self.sandwich else rows * self.deviation

    def errors_of(self, rows: Any) -> Array:
        """The lengths of `scaled(rows)`, for any number of rows."""
        return self.sandwich.standard_errors(rows) if self.sandwich else lengths(rows * self.deviation)

    def vanishes(self, rows: Any, errors: Array) -> Any:
        """Whether each of these rows' robust errors is zero only by construction."""
        return errors < VANISHED * self.deviation * lengths(rows)

    def _stated_errors(self, rows: Any) -> Array:
        """NaN where clustering leaves nothing to measure an error by."""
        errors = self.errors_of(rows)
        return np.where(self.vanishes(rows, errors), np.nan, errors) if self.clusters else errors

    @cached_property
    def standard_errors(self) -> dict[str, float | None]:
        if self._exact_covariance is not None:
            return self._named(float(sp.sqrt(each.evalf(30))) for each in self._exact_covariance.diagonal())
        return self._named(self._stated_errors(self.solved.root).tolist())

    @cached_property
    def covariance(self) -> Array | None:
        if self._exact_covariance is not None:
            return np.array(self._exact_covariance.tolist(), float)
        if self.free > MOST_DENSE:
            return None
        factor: Array = np.ascontiguousarray(self.scaled(self.solved.root))
        if np.isnan(factor).any():
            return None
        factor[np.isnan(self._stated_errors(self.solved.root))] = np.nan
        with np.errstate(over="ignore", invalid="ignore"):
            return factor @ factor.T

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
        return self._named(None if t is None else t_tails(t, self.dof_of(name)) for name, t in self.t.items())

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
        centre, rows = self._used_by(formula)
        gradient = np.array([evaluate(derivative_of(formula, by), centre) for by in centre])
        with np.errstate(all="ignore"):
            return value, defined(self._stated_errors(gradient.reshape(1, -1) @ rows).item())

    def _used_by(self, formula: sp.Expr) -> tuple[dict[str, float], Array]:
        """The coefficients that a formula uses, and their rows of the root."""
        used = sorted(symbol.name for symbol in formula.free_symbols)
        rows = self.solved.root[np.array([*map(self.names.index, used)], np.intp)]
        return {name: self.coefficients[name] for name in used}, dense(rows)

    def bounds(self, name: str) -> tuple[float, float] | None:
        """The confidence interval of a parameter or a derived quantity. An end of the latter's may be infinite."""
        value, error = self.estimate(name)
        if value is None or math.isnan(self.deviation) or (self.clusters and error is None):
            return None
        if name in self.formulas:
            centre, rows = self._used_by(self.formulas[name])
            if rows.any() and (axes := self.scaled(rows)).any():
                return extremes(self.formulas[name], centre, axes * self.reach())
        return None if error is None else (value - self.reach() * error, value + self.reach() * error)

    def reach(self, level: float | None = None) -> float:
        """The half-width of an interval, in standard errors."""
        return critical_value(self.level if level is None else level, self.error_dof)

    def standard_error_at(self, inputs: Values, count: int, noise: Array | float = 0.0) -> Array:
        """Of the curve at so many points, or with `noise` of its difference from a measurement."""
        with np.errstate(all="ignore"):
            if self.sandwich and (self.clusters or self.sandwich.is_sparse):
                terms = self.curve.combined(self.curve.whitener, inputs, count)
                return np.asarray(np.hypot(self._stated_errors(terms.T), noise))
            unit, band = self._band
            squares = column_squares(self.curve.combined(band, inputs, count))
            return np.asarray(unit * np.sqrt(squares + np.square(noise / unit)))

    @cached_property
    def _band(self) -> tuple[float, Any]:
        """The whitener with the errors multiplied in beforehand, in a unit whose squares stay in range."""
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

    def _named(self, values: Iterable[float | None]) -> dict[str, float | None]:
        return dict(zip(self.names, map(defined, values), strict=True))

"""The statistics that a search changes. Each goes back to the rows, and only when it is asked for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import dense
from lsqsym.codegen.search.kinds import kinds_of
from lsqsym.errors import LsqError
from lsqsym.fitting.curves.chance import NEGLIGIBLE_CHANCE, Chances, Part, part_with, parts_of
from lsqsym.fitting.curves.descent import Descent
from lsqsym.fitting.curves.limits import Limits
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.profile import Profile
from lsqsym.fitting.curves.surface import Surface
from lsqsym.fitting.curves.unknowns import Places, Unknowns
from lsqsym.fitting.inference.diagnostics import Serial, first_chunk, serial_correlation
from lsqsym.fitting.inference.statistics import Statistics
from lsqsym.fitting.inference.term_tests import term_tests
from lsqsym.model.expansion import searched_names

Interval = tuple[float, float]

# At zero these have no effect, so a t against zero says something. It does not for a place, a width or a period.
_TESTED_KINDS = ("a rate", "a power", "a number")
# What a search finds is doubted above this chance. At 0.05, one series of noise in 20 would show a wave as real.
_SMALL_CHANCE = 0.01


class Evidence(NamedTuple):
    """What the rows say of a search as a whole."""

    chance: float | None = None  # That noise alone fits so well.
    parts: tuple[Part, ...] = ()  # Each with its own chance, beside all the others.
    pattern: float | None = None  # The residuals' autocorrelation, if they are far from random.


class SearchStatistics(Statistics):
    def bounds(self, name: str) -> Interval | None:
        return self.profiled_bounds(name) or super().bounds(name)

    def profiled_bounds(self, name: str) -> Interval | None:
        """None where the standard error gives the interval."""
        if self.is_profiled and name not in self.profiled:
            self.profiled[name] = self.profile_of(self.formulas.get(name, sp.Symbol(name)), self.estimate(name)[1])
        return self.profiled.get(name)

    @cached_property
    def is_profiled(self) -> bool:
        """Whether intervals follow the profile of S_r. It says nothing of errors that do not come from S_r."""
        has_input_bars = bool(self.weighting and self.weighting.of_inputs)
        return self._has_errors_of_s_r and not has_input_bars and self._descent is not None and self.deviation > 0

    @property
    def _has_errors_of_s_r(self) -> bool:
        """Error bars are called absolute beside AR(1) errors too, so the name alone does not say."""
        return self.errors in ("classical", "absolute") and self.is_least_squares

    @cached_property
    def profiled(self) -> dict[str, Interval | None]:
        """The `profiled_bounds` that have been found so far."""
        return {}

    @np.errstate(all="ignore")
    def profile_of(self, formula: sp.Expr, error: float | None) -> Interval | None:
        is_slopeless = {symbol.name for symbol in formula.free_symbols} & self._slopeless
        return self._profile.interval(formula, error) if self._profile and error and not is_slopeless else None

    @cached_property
    @np.errstate(all="ignore")
    def _profile(self) -> Profile | None:
        if self._descent is None:
            return None
        is_held = np.isin(self._descent.unknowns.names, [*self._slopeless])
        descent = Descent(self._descent.surface, self._descent.limits.holding(is_held, self._values))
        profile = Profile(descent, self._values, self.deviation, self.reach())
        return None if profile.is_parabola(self.solved.root[self._places]) else profile

    @cached_property
    def _slopeless(self) -> set[str]:
        """A jump, or a Gaussian width of zero. The search gave each an error of its own."""
        if not isinstance(self.curve.whitener, np.ndarray) or self.curve.cells:
            return set()
        parameters = self.curve.parameters
        along_each = self.curve.whitener.T[-len(parameters) :]
        return {name for name, column in zip(parameters, along_each, strict=True) if not column.any()}

    @property
    def f_p(self) -> float | None:
        """For a searched fit, the chance that noise alone would let the search improve it so much."""
        return self.evidence.chance if self.searched else super().f_p

    @property
    def doubted_parts(self) -> list[Part]:
        """Those that may be noise."""
        return [part for part in self.evidence.parts if part.chance > _SMALL_CHANCE]

    @property
    def pattern(self) -> float | None:
        return self.evidence.pattern

    @cached_property
    def t(self) -> dict[str, float | None]:
        """None for whatever may be noise, and for a parameter to which zero means nothing."""
        t = super().t
        if not self.searched:
            return t
        kinds = (pair for each in self.model.equations or [self.model] for pair in kinds_of(each).items())
        untested = {name for name, kind in kinds if kind not in _TESTED_KINDS}
        untested.update(*(part.searched + part.coefficients for part in self.doubted_parts))
        return t | dict.fromkeys(self._with_levels(untested))

    @cached_property
    def p(self) -> dict[str, float | None]:
        """Nothing that a search found is surer than that its part of the curve is there at all."""
        p = dict(super().p)
        for part in (part for part in self.evidence.parts if part.chance > NEGLIGIBLE_CHANCE):
            for name in self._with_levels(part.searched + part.coefficients):
                if (own := p[name]) is not None:
                    p[name] = max(own, part.chance)
        return p

    @cached_property
    def term_tests(self) -> list[dict[str, Any]]:
        """Wald's test would take a part that may be noise for real."""
        doubted = (name for part in self.doubted_parts for name in part.coefficients)
        return [*term_tests(self, {*self._with_levels(doubted)})]

    def _with_levels(self, unknowns: Iterable[str]) -> list[str]:
        names = {run.coefficient: run.names for run in self.runs} | searched_names(self.model, self.levels)
        return [name for each in unknowns for name in names[each]]

    @cached_property
    @np.errstate(all="ignore")
    def evidence(self) -> Evidence:
        if self._descent is None or self.search is None or self.model.sphere or not self.dof:
            return Evidence()
        one_curve = OneCurve(self._descent.surface, self._descent.limits, self.search)
        dof = min(self.error_dof, self.dof)
        chances = Chances(one_curve, self._values, dof, None if self._has_errors_of_s_r else self._error_of_sum)
        model = self._descent.unknowns.model
        parts = tuple(map(chances.tested, parts_of(model)))
        whole = parts[0] if len(parts) == 1 else chances.tested(part_with(model, model.searched))
        return Evidence(whole.chance, parts, self._pattern())

    def _error_of_sum(self, multiples: Array) -> float:
        by_name = np.zeros(len(self.names))
        np.add.at(by_name, self._places, np.where(self._places < 0, 0, multiples))
        return float(self.errors_of(dense(by_name[None] @ self.solved.root)).item())

    def _pattern(self) -> float | None:
        """In the order of the rows or of the first input, since a poor curve shows in that however the rows lie."""
        orders: list[Serial] = [self.serial]
        if self.model.numeric_inputs and self.serial.rows == self.n:
            rows = first_chunk(self)
            keys = (self.model.numeric_inputs[0], *self.model.categories)
            order = np.lexsort([rows.variables[self.model.variables.index(name)] for name in keys])
            weights = None if rows.weights is None else rows.weights[order]
            in_order = replace(rows, variables=[each[order] for each in rows.variables], weights=weights)
            orders.append(serial_correlation(self, in_order))
        return max((each.autocorrelation or 0 for each in orders if each.strong), default=None)

    @cached_property
    def _descent(self) -> Descent | None:
        """None if nothing was searched, or if the rows are gone or have changed."""
        if self.search is None or not self.searched:
            return None
        try:
            rows = first_chunk(self)
        except LsqError:
            return None
        unknowns = Unknowns.of(self.model, self.levels)
        return Descent(
            Surface.of(unknowns, rows.variables, rows.weights), Limits.of(unknowns, self.levels, self.search)
        )

    @cached_property
    def _places(self) -> Places:
        """Of each of the descent's unknowns among `names`. A reference level has -1."""
        assert self._descent is not None
        place = {name: k for k, name in enumerate(self.names)}
        return np.array([place.get(name, -1) for name in self._descent.unknowns.names])

    @cached_property
    def _values(self) -> Array:
        return np.where(self._places < 0, 0, self.solved.coefficients[self._places])

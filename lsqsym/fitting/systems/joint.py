"""The estimates of several equations together. Each part has its own variance and its own degrees of freedom."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms, derivative_of
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.matrices import lengths
from lsqsym.fitting import needs
from lsqsym.fitting.found import Seen, Solved
from lsqsym.fitting.inference.distributions import DEFAULT_LEVEL, critical_value
from lsqsym.fitting.inference.extremes import extremes
from lsqsym.fitting.inference.notes import notes_on
from lsqsym.fitting.inference.searched import Evidence, Interval, SearchStatistics
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result, fraction_text, plain
from lsqsym.fitting.spec import read_errors
from lsqsym.fitting.systems.parts import FittedPart
from lsqsym.model import Model
from lsqsym.model.columns import listed

_NO_TERMS = Terms((), (), ())


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class JointResult(Result):
    """It has no one curve and no one left side, so r², F, the likelihood and their like are None."""

    parts: Sequence[FittedPart]
    count: int  # Of the data's rows, or of observations.

    @classmethod
    def of_parts(cls, problem: Problem, parts: Sequence[FittedPart], seen: Seen, count: int, **own: Any) -> Self:
        spec = problem.spec
        options = {"where": spec.where, "level": spec.level or DEFAULT_LEVEL, "formulas": problem.formulas}
        return cls.joining(problem.model, parts, seen, count=count, weighting=problem.weighting, **options, **own)

    @classmethod
    def joining(cls, model: Model, parts: Sequence[FittedPart], seen: Seen, **fields: Any) -> Self:
        solved = _joined(model, parts)
        searched = dict(zip(model.searched, solved.coefficients[len(model.coefficients) :].tolist(), strict=True))
        # This says only what was searched, and how many parameters are free.
        whitener = np.empty((solved.root.shape[1], 0))
        curve = Curve(_NO_TERMS, np.empty(0), 0.0, sp.S.Zero, searched, _NO_TERMS, whitener)
        return cls(model, solved, curve, None, seen, None, ridge=None, parts=parts, **fields)

    @property
    def n(self) -> int:
        return self.count

    @property
    def dof(self) -> int:
        return int(self.solved.n) - self.free

    @cached_property
    def exact(self) -> dict[str, Fraction] | None:
        values: dict[str, Fraction] = {}
        for fitted in self.parts:
            if fitted.exact is None:
                return None
            values.update(zip(fitted.part.coefficients, fitted.exact.coefficients, strict=True))
        return {name: values[name] for name in self.names}

    @property
    def exact_s_r(self) -> Fraction | None:
        if self.exact is None:
            return None
        return sum((fitted.exact.s_r for fitted in self.parts if fitted.exact), Fraction(0))

    def deviation_of(self, fitted: FittedPart) -> float:
        """What a part's errors are scaled by. NaN if they are undefined."""
        if self.absolute:
            return 1.0
        return fitted.solved.deviation if fitted.dof else math.nan

    @cached_property
    def _owners(self) -> Any:
        """The part that each column of the root belongs to."""
        return np.repeat(np.arange(len(self.parts)), [fitted.solved.root.shape[1] for fitted in self.parts])

    def scaled(self, rows: Any) -> Any:
        deviations = np.array([*map(self.deviation_of, self.parts)])[self._owners]
        return np.where(rows == 0, 0.0, rows * deviations)  # One part's undefined errors must not spoil another's.

    def errors_of(self, rows: Any) -> Array:
        return lengths(self.scaled(rows))

    def dof_of(self, name: str) -> float:
        """Of a parameter's standard error. A quantity made from several parts has Welch and Satterthwaite's."""
        if self.absolute:
            return math.inf
        if name not in self.formulas:
            return next(fitted.dof for fitted in self.parts if name in fitted.part.names)
        formula = self.formulas[name]
        centre, rows = self._used_by(formula)
        gradient = np.array([evaluate(derivative_of(formula, by), centre) for by in centre])
        variances = np.bincount(self._owners, self.scaled(gradient @ rows) ** 2, len(self.parts))
        if not variances.sum() > 0:
            return min(map(self.dof_of, centre), default=self.dof)
        shares = zip(variances / variances.sum(), self.parts, strict=True)
        return float(1 / sum(share**2 / fitted.dof for share, fitted in shares if share))

    @cached_property
    def is_profiled(self) -> bool:
        return any(search.is_profiled for search in self._searches)

    def profile_of(self, formula: sp.Expr, error: float | None) -> Interval | None:
        """Each part has an S_r of its own, so a quantity made from several has no profile."""
        used = {symbol.name for symbol in formula.free_symbols}
        owner = next((search for search in self._searches if used <= {*search.names}), None)
        return owner.profile_of(formula, error) if owner and owner.is_profiled else None

    @cached_property
    def evidence(self) -> Evidence:
        if self.model.is_observations:
            return Evidence()
        return Evidence(parts=tuple(part for search in self._searches for part in search.evidence.parts))

    @property
    def _searches(self) -> list[SearchStatistics]:
        return [fitted.searched for fitted in self.parts if fitted.searched]

    def bounds(self, name: str) -> Interval | None:
        if profiled := self.profiled_bounds(name):
            return profiled
        value, error = self.estimate(name)
        if value is None or error is None or not (dof := self.dof_of(name)):
            return None
        reach = critical_value(self.level, dof)
        if name in self.formulas:
            centre, rows = self._used_by(self.formulas[name])
            axes = self.scaled(rows)
            if axes.any() and np.isfinite(axes).all():
                return extremes(self.formulas[name], centre, axes * reach)
        return value - reach * error, value + reach * error

    @property
    def f(self) -> None:
        return None

    @property
    def f_dof(self) -> None:
        return None

    @property
    def term_tests(self) -> list[dict[str, Any]]:
        return []

    @property
    def loo_rmse(self) -> None:
        return None

    @property
    def lack_of_fit(self) -> None:
        return None

    def stating(self, *, errors: str) -> Self:
        kind, _ = read_errors(errors)
        if kind != "classical":
            needs.refuse_with_several_equations(needs.sandwich(kind))
        return self

    def solve(self, *_: Any, **__: Any) -> NoReturn:
        needs.refuse_with_several_equations(needs.SOLVING)

    @cached_property
    def notes(self) -> list[str]:
        return [*notes_on(self), *self._own_notes()]

    def _own_notes(self) -> Iterator[str]:
        if self.dof and not self.absolute:
            spent = [name for fitted in self.parts if not fitted.dof for name in fitted.part.names]
            if spent:
                yield f"Nothing is left to estimate the errors of {listed(spent)} from: their equations fit exactly."

    @property
    def has_residuals(self) -> bool:
        return True

    @property
    @abstractmethod
    def equations(self) -> list[dict[str, Any]]:
        """How well each equation is met."""

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict() | {"equations": plain(self.equations)}
        found["parts"] = [
            plain({"unknowns": each.part.names, "dof": each.dof, "residual_sd": each.solved.deviation})
            for each in self.parts
        ]
        if self.exact_s_r is not None:
            found["exact_s_r"] = fraction_text(self.exact_s_r)
        return found


def _joined(model: Model, parts: Sequence[FittedPart]) -> Solved:
    """In the model's order. The parts' errors are independent, so the root has a block for each."""
    each = [fitted.solved for fitted in parts]
    places = {name: k for k, name in enumerate((*model.coefficients, *model.searched))}
    coefficients = np.empty(len(places))
    root = np.zeros((len(places), sum(solved.root.shape[1] for solved in each)))
    start = 0
    for fitted in parts:
        own = np.array([places[name] for name in fitted.part.names])
        stop = start + fitted.solved.root.shape[1]
        coefficients[own] = fitted.solved.coefficients
        root[own, start:stop] = fitted.solved.root
        start = stop
    return Solved(
        coefficients,
        root,
        s_r=sum(solved.s_r for solved in each),
        s_t=math.nan,
        r2=math.nan,
        deviation=each[0].deviation if len(each) == 1 else math.nan,
        n=sum(solved.n for solved in each),
        digits=min(solved.digits for solved in each),
        notes=tuple(note for solved in each for note in solved.notes),
        remarks=tuple(remark for solved in each for remark in solved.remarks),
    )

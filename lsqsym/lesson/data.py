"""A lesson's data, as fractions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import borrowed
from lsqsym.lesson.document import Block
from lsqsym.lesson.numbers import Rounding
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model.means import with_values

WEIGHTS = "(weights)"


@dataclass(frozen=True)
class LessonRows:
    """The rows that count, what a reader must know about them, and the point at which to use the fit."""

    columns: Mapping[str, Sequence[Fraction]]
    weighting: str | None = None
    remarks: Sequence[Block] = ()
    at: Mapping[str, Fraction] = field(default_factory=dict)
    means: Mapping[str, sp.Rational] = field(default_factory=dict)
    has_exact_means: bool = True

    @property
    def weights(self) -> Sequence[Fraction] | None:
        return self.columns[self.weighting] if self.weighting else None

    def worked(self, p: Problem, rounding: Rounding | None, solution: Sequence[Fraction] | None = None) -> Worked:
        remarks = self.remarks
        if p.model.open_means:
            remarks = [*remarks, *borrowed.values(p, self.means, is_exact=self.has_exact_means)]
            p = p.with_model(with_values(p.model, self.means))
        return Worked(p, self.columns, self.weights if p.weight != 1 else None, rounding, remarks, solution)

    def weighed(self, weights: Sequence[Fraction]) -> "LessonRows":
        return replace(self, columns={**self.columns, WEIGHTS: weights}, weighting=WEIGHTS)

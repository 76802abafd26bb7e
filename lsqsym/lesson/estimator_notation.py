"""The letters of the estimates as weighted sums, and of their covariances."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from lsqsym.algebra.estimators import LARGEST_INVERTED, Estimators
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Math, Name, Number, equal
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.short_notation import ShortNotation, numbers_of, short_form_of

_MOST_COEFFICIENTS = 6  # They have 21 variances and covariances.


class EstimatorNotation(ShortNotation):
    def __init__(self, p: Problem, estimators: Estimators) -> None:
        super().__init__(p, estimators.form)
        self.estimators = estimators
        several = len(estimators.determinants) > 1
        for k, symbol in enumerate(estimators.determinants, 1):
            self.extra[symbol] = replace(p.stem("DΔ"), sub=(Number(str(k)),) if several else ())
        for symbol, (j, k, _) in estimators.entries.items():
            self.extra[symbol] = replace(p.stem("qv"), sub=(Number(str(j + 1)), Number(str(k + 1))))
        names = [*map(p.write.name, p.coefficients)]
        self._numbers = dict(zip(p.coefficients, numbers_of(names, first=int(p.indices[0])), strict=True))
        for a, symbol in estimators.factors.items():
            self.extra[symbol] = self.factor(a)

    def factor(self, a: sp.Symbol) -> Name:
        """The name of what multiplies one row's response in an estimate."""
        number = (self._numbers[a],) if len(self.estimators.factors) > 1 else ()
        return replace(self.p.stem("chκ"), sub=(*number, self.p.i))

    def inverse(self) -> Iterator[Block]:
        """Defines the letters that stand for parts of the inverse of the slopes' matrix."""
        estimators = self.estimators
        lines: list[Math] = [
            equal(self.extra[each], self(formula)) for each, formula in estimators.determinants.items()
        ]
        lines += [equal(self.extra[each], self(formula)) for each, (_, _, formula) in estimators.entries.items()]
        if lines:
            entries = ", and the entries of that matrix's inverse" if estimators.entries else ""
            yield prose(f"For short, name the determinant that Cramer's rule divides by{entries}:")
            yield equations(*lines)


def estimators_of(p: Problem, largest_block: int = LARGEST_INVERTED) -> EstimatorNotation | None:
    """None where formulas would be too long, and for several equations."""
    if not p.has_row_sums or len(p.terms) > _MOST_COEFFICIENTS or not (form := short_form_of(p)):
        return None
    if any(len(block) > largest_block for block in form.blocks):
        return None
    return EstimatorNotation(p, Estimators(form))

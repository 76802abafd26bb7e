"""The letters of the estimates' weights and covariances."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from lsqsym.algebra.estimators import LARGEST_INVERTED, Estimators
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Math, Name, Number, equal
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.short_notation import ShortNotation, short_form_of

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
        for a, symbol in estimators.weights.items():
            self.extra[symbol] = self.weight_name(a)

    def weight_name(self, a: sp.Symbol) -> Name:
        """Of what multiplies one row's response in an estimate."""
        p = self.p
        label = (p.write(a),) if len(self.estimators.weights) > 1 else ()
        return replace(p.stem("chκ"), sub=(*label, p.i))

    def inverse(self) -> Iterator[Block]:
        """Defines the letters that stand for parts of the inverse of the slopes' matrix."""
        estimators = self.estimators
        lines: list[Math] = [
            equal(self.extra[each], self(formula)) for each, formula in estimators.determinants.items()
        ]
        lines += [equal(self.extra[each], self(formula)) for each, (_, _, formula) in estimators.entries.items()]
        if lines:
            what = "the determinant and the entries of the inverse" if estimators.entries else "the determinant"
            yield prose(f"For short, name {what} of the matrix that was solved last:")
            yield equations(*lines)


def estimators_of(p: Problem, largest_block: int = LARGEST_INVERTED) -> EstimatorNotation | None:
    """None where formulas would be too long, and for several equations."""
    if not p.has_row_sums or len(p.terms) > _MOST_COEFFICIENTS or not (form := short_form_of(p)):
        return None
    if any(len(block) > largest_block for block in form.blocks):
        return None
    return EstimatorNotation(p, Estimators(form))

"""Means in exact algebra: their values in fractions, and a derivation without the sums that are zero."""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul

import sympy as sp

from lsqsym.algebra.derivation import Derivation
from lsqsym.algebra.evaluate import ExactRows
from lsqsym.model.borrowed import Mean
from lsqsym.model.markers import with_indicators_merged


def exact_means(means: Sequence[Mean], rows: ExactRows, weights: Sequence[Fraction]) -> dict[str, sp.Rational]:
    return {mean.name: sp.Rational(sum(map(mul, weights, rows[mean.of])) / sum(weights)) for mean in means}


class SparseDerivation(Derivation):
    """Without the sums that are zero whatever the data: those of two levels, of distant B-splines, and Σw·(f − f̄).

    The last is zero only for the means of the very rows, so generated code must not rely on it.
    """

    def _named(self, product: sp.Expr) -> sp.Expr:
        merged = with_indicators_merged(product)
        return sp.S.Zero if merged == 0 or self._sums_to_zero(merged) else super()._named(merged)

    def _sums_to_zero(self, summand: sp.Expr) -> bool:
        _, weight = self.parts[0]  # Only one equation is derived with means.
        of_row = [*map(sp.Symbol, self.model.variables), *weight.free_symbols]
        for mean in self.model.open_means:
            if summand.has(symbol := sp.Symbol(mean.name)):
                multiple = sp.cancel(summand / (weight * (mean.of - symbol)))
                if not multiple.has(*of_row):
                    return True
        return False

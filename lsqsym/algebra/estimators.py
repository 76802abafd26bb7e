"""The estimates as random variables: what multiplies each measurement in them, and their covariances."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.short_form import ShortForm

LARGEST_INVERTED = 3  # Past this, a cofactor alone is wider than a page.


class Combination(NamedTuple):
    """How much of each level's mean response an estimate holds, and how much of each slope."""

    of_levels: sp.Matrix
    of_slopes: sp.Matrix


def variances_of_means(form: ShortForm) -> list[sp.Expr]:
    """Of the mean response of each level whose constant has been eliminated."""
    return [1 / form.total_weight(place, level) for place, each in form.constants.items() for level in each.levels]


def combinations_of(form: ShortForm) -> dict[sp.Symbol, Combination]:
    """For each coefficient."""
    size = len(form.slopes)
    of_means = sp.diag(*(constants.inverse for constants in form.constants.values()))
    free = {a: Combination(sp.zeros(1, of_means.cols), sp.eye(size)[j, :]) for j, a in enumerate(form.slopes)}
    solved = (pair for place in form.constants for pair in form.solved_constants(place).items())
    for k, (a, formula) in enumerate(solved):
        free[a] = Combination(of_means[k, :], sp.Matrix(1, size, [*map(formula.diff, form.slopes)]))
    fixed = {}
    for a, formula in form.substituted.items():
        of_levels = sp.zeros(1, of_means.cols)
        of_slopes = sp.zeros(1, size)
        for other, combination in free.items():
            of_levels += formula.diff(other) * combination.of_levels
            of_slopes += formula.diff(other) * combination.of_slopes
        fixed[a] = Combination(of_levels, of_slopes)
    return free | fixed


class _Inverse(NamedTuple):
    """Of one block of the slopes' matrix."""

    places: Sequence[int]
    numerators: sp.Matrix
    denominator: sp.Expr


class Estimators:
    """For one equation. The mean responses and the slopes are uncorrelated, and every estimate is made of those.

    The formulas are in the short form's symbols, and in three kinds of their own. `determinants` and `entries` define
    those for parts of the inverse of the slopes' matrix. `factors` has a symbol for what multiplies one row's response
    in the estimate of each slope and constant.
    """

    def __init__(self, form: ShortForm) -> None:
        self.form = form
        (self.equation,) = form.equations
        self.constants = form.constants.get(0)
        self.levels = self.constants.levels if self.constants else []
        self.determinants: dict[sp.Symbol, sp.Expr] = {}
        self.entries: dict[sp.Symbol, tuple[int, int, sp.Expr]] = {}
        self._inverses = [*map(self._inverted, form.blocks)]
        self._combinations = combinations_of(form)
        constants = self.constants.coefficients if self.constants else ()
        self.factors = {a: sp.Dummy() for a in (*form.slopes, *constants)}

    def _inverted(self, block: Sequence[int]) -> _Inverse:
        matrix = self.form.system[block, block]
        determinant = sp.expand_mul(matrix.det(method="berkowitz"))
        adjugate = matrix.adjugate(method="berkowitz")
        if len(block) == 1:
            return _Inverse(block, adjugate, determinant)
        denominator = sp.Dummy()
        if len(block) < LARGEST_INVERTED:
            common, self.determinants[denominator] = self.form.factored(determinant)
            return _Inverse(block, (adjugate / common).applyfunc(sp.expand_mul), denominator)
        self.determinants[denominator] = determinant
        named = sp.zeros(len(block))
        for j, k in combinations_with_replacement(range(len(block)), 2):
            named[j, k] = named[k, j] = sp.Dummy()
            self.entries[named[j, k]] = block[j], block[k], sp.expand_mul(adjugate[j, k]) / denominator
        return _Inverse(block, named, sp.S.One)

    def _through_inverse(self, left: sp.Matrix, right: sp.Matrix) -> sp.Expr:
        """uᵀS⁻¹v for two rows u and v, with one fraction for each block of the slopes' matrix S."""
        fractions = []
        for places, numerators, denominator in self._inverses:
            pairs = product(enumerate(places), repeat=2)
            numerator = sp.Add(*(left[j] * numerators[row, column] * right[k] for (row, j), (column, k) in pairs))
            fractions.append(numerator / denominator)
        return sp.Add(*fractions)

    def factor_of(self, a: sp.Symbol) -> sp.Expr:
        """The formula for one of the `factors`. That of a constant holds those of the slopes."""
        form, combination = self.form, self._combinations[a]
        weight = self.equation.scale * self.equation.weight
        if a in form.slopes:
            terms = sp.Matrix([self._centred(self.equation.terms[each]) for each in form.slopes])
            return weight * self._through_inverse(combination.of_slopes, terms)
        pairs = zip(combination.of_levels, self.levels, strict=True)
        of_means = (k * weight * level / form.total_weight(0, level) for k, level in pairs)
        of_slopes = (k * self.factors[each] for k, each in zip(combination.of_slopes, form.slopes, strict=True))
        return sp.Add(*of_means, *of_slopes)

    def _centred(self, term: sp.Expr) -> sp.Expr:
        if not self.constants:
            return term
        factor, deviation = self.form.deviation(0, term)
        return factor * self.form.symbol(deviation)

    def covariance(self, first: sp.Symbol, second: sp.Symbol) -> sp.Expr:
        """For errors whose variance is one over their weight."""
        ours, theirs = self._combinations[first], self._combinations[second]
        shares = zip(ours.of_levels, theirs.of_levels, variances_of_means(self.form), strict=True)
        of_means = sp.Add(*(k * m * variance for k, m, variance in shares))
        return of_means + self._through_inverse(ours.of_slopes, theirs.of_slopes)

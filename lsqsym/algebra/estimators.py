"""The estimates as random variables: their weights on the measurements, and their covariances, in a short form's sums."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.short_form import ShortForm

LARGEST_INVERTED = 3  # Past this, a cofactor alone is wider than a page.


class _Combination(NamedTuple):
    """How much of each level's mean response an estimate holds, and how much of each slope."""

    of_levels: sp.Matrix
    of_slopes: sp.Matrix


class Estimators:
    """For one equation. The mean responses and the slopes are uncorrelated, and every estimate is made of those.

    `inverse` is that of the slopes' matrix. `determinants` and `entries` define the symbols that keep it short.
    """

    def __init__(self, form: ShortForm) -> None:
        self.form = form
        (self.equation,) = form.equations
        self.constants = form.constants.get(0)
        self.levels = self.constants.levels if self.constants else []
        self.determinants: dict[sp.Symbol, sp.Expr] = {}
        self.entries: dict[sp.Symbol, tuple[int, int, sp.Expr]] = {}
        self.inverse = sp.zeros(len(form.slopes))
        for block in form.blocks:
            self._invert(block)
        self._combinations = self._combine()
        # On each row's response. The symbols stand for the slopes' weights, in those of the constants.
        self.weights = {a: sp.Dummy() for a in (*form.slopes, *(self.constants.coefficients if self.constants else ()))}

    def _invert(self, block: Sequence[int]) -> None:
        matrix = self.form.system[block, block]
        factor, determinant = self.form.factored(matrix.det(method="berkowitz"))
        if len(block) > 1:
            self.determinants[named := sp.Dummy()] = determinant
            determinant = named
        adjugate = matrix.adjugate(method="berkowitz")
        for row, j in enumerate(block):
            for column, k in enumerate(block[row:], row):
                entry = sp.expand_mul(adjugate[row, column] / factor) / determinant
                if len(block) == LARGEST_INVERTED:
                    self.entries[named := sp.Dummy()] = j, k, entry
                    entry = named
                self.inverse[j, k] = self.inverse[k, j] = entry

    def _combine(self) -> dict[sp.Symbol, _Combination]:
        form, size = self.form, len(self.form.slopes)
        found = {a: _Combination(sp.zeros(1, len(self.levels)), sp.eye(size)[j, :]) for j, a in enumerate(form.slopes)}
        if self.constants:
            inverse = self.constants.inverse
            for k, (a, formula) in enumerate(form.solved_constants(0).items()):
                found[a] = _Combination(inverse[k, :], sp.Matrix(1, size, [*map(formula.diff, form.slopes)]))
        free = dict(found)
        for a, formula in form.substituted.items():
            of_levels, of_slopes = sp.zeros(1, len(self.levels)), sp.zeros(1, size)
            for other, combination in free.items():
                of_levels += formula.diff(other) * combination.of_levels
                of_slopes += formula.diff(other) * combination.of_slopes
            found[a] = _Combination(of_levels, of_slopes)
        return found

    def weight_of(self, a: sp.Symbol) -> sp.Expr:
        """What multiplies one row's response in the estimate of a slope or a constant."""
        form, combination = self.form, self._combinations[a]
        weight = self.equation.scale * self.equation.weight
        if a in form.slopes:
            terms = sp.Matrix([self._centred(self.equation.terms[each]) for each in form.slopes])
            return weight * _collected((combination.of_slopes * self.inverse).dot(terms), self._denominators)
        pairs = zip(combination.of_levels, self.levels, strict=True)
        of_means = (k * weight * level / form.total_weight(0, level) for k, level in pairs)
        of_slopes = (k * self.weights[each] for k, each in zip(combination.of_slopes, form.slopes, strict=True))
        return sp.Add(*of_means, *of_slopes)

    def _centred(self, term: sp.Expr) -> sp.Expr:
        if not self.constants:
            return term
        factor, deviation = self.form.deviation(0, term)
        return factor * self.form.symbol(deviation)

    def covariance(self, first: sp.Symbol, second: sp.Symbol) -> sp.Expr:
        """For errors whose variance is one over their weight."""
        ours, theirs = self._combinations[first], self._combinations[second]
        shares = zip(ours.of_levels, theirs.of_levels, self.levels, strict=True)
        of_means = sp.Add(*(k * m / self.form.total_weight(0, level) for k, m, level in shares))
        of_slopes = sum(ours.of_slopes * self.inverse * theirs.of_slopes.T, sp.S.Zero)
        return of_means + _collected(of_slopes, self._denominators)

    @property
    def _denominators(self) -> list[sp.Symbol]:
        return [*self.determinants]


def _collected(expression: sp.Expr, denominators: Sequence[sp.Symbol]) -> sp.Expr:
    """With all that is over one determinant in one fraction."""
    terms = sp.Add.make_args(expression)
    if not denominators:
        return expression
    terms = [each for term in terms for each in _apart(term, denominators)]
    over = (sp.Add(*(term * below for term in terms if term.has(below))) / below for below in denominators)
    return sp.Add(*(term for term in terms if not term.has(*denominators)), *over)


def _apart(term: sp.Expr, denominators: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """Multiplied out, only as far as a sum holds a denominator."""
    factors = sp.Mul.make_args(term)
    inner = next((each for each in factors if each.is_Add and each.has(*denominators)), None)
    if inner is None:
        return [term]
    return [each for part in inner.args for each in _apart(term / inner * part, denominators)]


class Hessian(NamedTuple):
    """Half of it, by the `unknowns` in their order. Each of the `minors` is a list of factors."""

    unknowns: Sequence[sp.Symbol]
    matrix: sp.Matrix
    minors: Sequence[sp.Expr]


def hessian_of(form: ShortForm) -> Hessian:
    """The constants come first. Eliminating them changes no determinant, and leaves the sums about the means."""
    constants = [a for each in form.constants.values() for a in each.coefficients]
    unknowns = [*constants, *form.slopes]
    matrix = sp.zeros(len(unknowns))
    for place, equation in enumerate(form.equations):
        for a, term in equation.terms.items():
            for b, other in equation.terms.items():
                matrix[unknowns.index(a), unknowns.index(b)] += form.plain_product(place, term, other)
    of_constants = sp.diag(
        *(
            each.design.T * sp.diag(*(form.total_weight(place, level) for level in each.levels)) * each.design
            for place, each in form.constants.items()
        )
    )
    minors = leading_minors(of_constants)
    eliminated = minors[-1] if minors else sp.S.One
    return Hessian(unknowns, matrix, [*minors, *(eliminated * each for each in leading_minors(form.system[:, :-1]))])


def leading_minors(matrix: sp.Matrix) -> list[sp.Expr]:
    return [sp.expand_mul(matrix[:k, :k].det(method="berkowitz")) for k in range(1, matrix.rows + 1)]

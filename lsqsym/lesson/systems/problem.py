"""Several equations as one Problem, whose entries are the sums of theirs."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import sympy as sp

from lsqsym.algebra import Derivation
from lsqsym.algebra.blocks import factored
from lsqsym.lesson.document import Equations
from lsqsym.lesson.maths import Math, Name, Number, Total, joined, raised, times, word
from lsqsym.lesson.notation import Notation
from lsqsym.lesson.problem import Problem, response_order
from lsqsym.model import Model
from lsqsym.model.systems import stacked, terms_by_coefficient


class SystemProblem(Problem):
    """`labels` has the subscript that marks what belongs to each equation, such as its residual.

    A problem that was `recast` keeps the labels of the whole, and `places` says which of its equations it has.
    """

    labels: Sequence[Math] = ()
    places: Sequence[int] = ()
    has_rows = True
    has_row_sums = False
    shares_matrix = False
    _parts: Sequence[Problem] = ()
    _fits: Sequence[Self] = ()

    def _take(self, derivation: Derivation) -> None:
        self.labels = self.labels or self._labels(derivation.model.equations)
        self.places = self.places or range(len(self.labels))
        self.write = self._notation(derivation)
        super()._take(derivation)
        pairs = zip(derivation.parts, self.places, strict=True)
        self._parts = [_Part(self, equation, weight, place) for (equation, weight), place in pairs]

    def _labels(self, equations: Sequence[Model]) -> list[Math]:
        """The left sides, if they are names that can tell the equations apart, and otherwise numbers."""
        names = [each.left.name for each in equations if each.left.is_Symbol and each.left.name.isalnum()]
        return [*map(word, names)] if len(set(names)) == len(equations) else counted_off(len(equations))

    def _notation(self, derivation: Derivation) -> Notation:
        """Weights lead a product. The other factors follow the variables, so it is xu and not ux."""
        equations = derivation.model.equations
        orders = {key: order for each in equations for key, order in response_order(each.left, each.offset).items()}
        weighing = {symbol for _, weight in derivation.parts for symbol in weight.free_symbols}
        leading = sorted((each for each in weighing if each.name not in derivation.model.variables), key=str)
        return self.write.including({}, leading=leading, sums=orders)

    def _summand(self, entry: sp.Expr) -> sp.Expr:
        """One sum for all the equations, as in Σw(x² + y²)."""
        assert self.derivation is not None
        if not entry.is_Add:
            return super()._summand(entry)
        weights = {weight for _, weight in self.derivation.parts}
        common = weights.pop().as_coeff_Mul()[1] if len(weights) == 1 else sp.S.One
        summands = (Problem._summand(self, each) for each in entry.args)
        number, rest = factored(sp.Add(*(each / common for each in summands)))
        return number and sp.Mul(number, *sp.Mul.make_args(common * rest), evaluate=number == 1)

    @property
    def parts(self) -> Sequence[Problem]:
        return self._parts

    @property
    def residual_count(self) -> Math:
        return times(Number(str(len(self.parts))), self.n)

    @property
    def fits(self) -> Sequence[Self]:
        return self._fits or [self]

    def recast(self, equations: Mapping[int, Model], write: Notation | None = None) -> Self:
        """In the same letters, with these equations in the places of the old ones, and without the rest."""
        used = [name for each in equations.values() for name in each.coefficients]
        names = [name for name in self.model.coefficients if name in used] if len(equations) > 1 else used
        columns = [*map(self.model.coefficients.index, names)]
        constraints = (tuple(row[k] for k in (*columns, -1)) for row in self.model.constraints)
        model = self.model.replace(
            equations=tuple(equations.values()),
            coefficients=tuple(names),
            terms=tuple(map(stacked, terms_by_coefficient(equations.values(), names))),
            constraints=tuple(row for row in constraints if any(row[:-1])),
        )
        weights = [self.parts[k].weight for k in equations]
        derivation = Derivation(model, weights=weights, has_rows=self.has_rows)
        other = copy(self)
        other.places, other.write, other._fits = [*equations], write or self.write, ()
        other.multipliers = derivation.multipliers
        other._take(derivation)
        return other

    def grouped(self, groups: Sequence[Sequence[int]]) -> Self:
        """With a fit for each group of equations. No coefficient or constraint may tie one group to another."""
        if len(groups) == 1:
            return self
        first, other = self.parts[0], copy(self)
        alike = all(set(part.terms) == set(first.terms) and part.weight == first.weight for part in self.parts)
        are_single = len(groups) == len(self.parts)
        other.shares_matrix = alike and are_single and not self.restricted
        labels = self.labels if are_single else counted_off(len(groups))
        other._fits = [other._fit(*pair) for pair in zip(groups, labels, strict=True)]
        return other

    def _fit(self, places: Sequence[int], label: Math) -> Self:
        equations = {k: self.model.equations[k] for k in places}
        if self.shares_matrix:
            equations = {k: _in_order(each, self.parts[0].terms) for k, each in equations.items()}
        fit = self.recast(equations)
        fit.label, fit.misfit = label, fit.squares()
        if not self.shares_matrix:
            fit.Z, fit.W, fit.K = (replace(name, sub=(label,)) for name in (self.Z, self.W, self.K))
        return fit

    def statements(self) -> Equations:
        return Equations(tuple(part.statement() for part in self.parts))

    def squares(self) -> Math:
        """S_r, with each residual by its name."""
        return joined("+", (Total(squared_residual(part)) for part in self.parts))

    def s_r(self) -> Math:
        return joined("+", (part.s_r() for part in self.parts))


class _Part(Problem):
    """One equation of several. It has none of the whole's methods, so it is written as a lone equation is."""

    def __init__(self, whole: SystemProblem, equation: Model, weight: sp.Expr, place: int) -> None:
        # A new Problem would choose letters of its own, and these must be the whole's.
        vars(self).update(vars(whole))
        self.place = place
        self.label = whole.labels[place]
        self.e = replace(whole.stem(whole.e.text + "εη"), sub=(self.label,))

        self.weight = weight
        self.left = equation.left
        self.offset = equation.offset
        self.response = equation.response
        self.coefficients = [*map(sp.Symbol, equation.coefficients)]
        self.terms = equation.terms
        self.matrix = [[weight * z_k * z_j for z_j in self.terms] for z_k in self.terms]
        self.rhs = [weight * z_k * self.response for z_k in self.terms]


def counted_off(count: int) -> list[Math]:
    return [Number(str(k + 1)) for k in range(count)]


def _in_order(equation: Model, terms: Sequence[sp.Expr]) -> Model:
    coefficients = tuple(equation.coefficients[equation.terms.index(term)] for term in terms)
    return equation.replace(coefficients=coefficients, terms=tuple(terms))


def residual_of(part: Problem) -> Name:
    """In one row."""
    return part.write.subscripted(part.e, part.i)


def squared_residual(part: Problem) -> Math:
    """In one row, with its weight."""
    square = raised(residual_of(part))
    if part.weight.as_numer_denom()[0] == 1:  # As in e²/σ².
        return part.write.term(part.weight, part.i, square)[1]
    return times(part.write(part.weight, part.i), square)

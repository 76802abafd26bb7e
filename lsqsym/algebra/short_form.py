"""The solution as a textbook writes it, found from the symbols of any linear model.

Each constraint is solved for one coefficient. Then the constants are eliminated: an equation's own, or one for each
level of a category. What is left is a smaller system, in sums about the means.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from itertools import product
from operator import add
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.blocks import blocks_of
from lsqsym.algebra.evaluate import ExactRows
from lsqsym.algebra.substitution import Substitution
from lsqsym.model import Model
from lsqsym.model.markers import Level, at_level, split, with_indicators_merged


@dataclass(frozen=True)
class PlainSum:
    summand: sp.Expr


@dataclass(frozen=True)
class Mean:
    """Over the rows where `level` is 1, which may be all of them."""

    quantity: sp.Expr
    weight: sp.Expr
    level: sp.Expr


@dataclass(frozen=True)
class Deviation:
    """A quantity in one row, less its mean. With a `category`, that is the mean of the row's own level."""

    quantity: sp.Expr
    weight: sp.Expr
    category: sp.Symbol | None


@dataclass(frozen=True)
class SumAboutMeans:
    """Of the weighted products of two deviations, over the rows where `level` is 1."""

    first: Deviation
    second: Deviation
    level: sp.Expr


Meaning = PlainSum | Mean | Deviation | SumAboutMeans


class Equation(NamedTuple):
    """response = Σ coefficient·term. Each row's weight is `scale` times `weight`, and only the second varies."""

    scale: sp.Expr
    weight: sp.Expr
    response: sp.Expr
    terms: dict[sp.Symbol, sp.Expr]


class Constants(NamedTuple):
    """The coefficients that between them give each level a height of its own. With no category, there is one level."""

    category: sp.Symbol | None
    levels: Sequence[sp.Expr]  # Each one's indicator.
    coefficients: Sequence[sp.Symbol]
    design: sp.Matrix  # Each coefficient's term, in a row for each level.

    @property
    def inverse(self) -> sp.Matrix:
        return self.design.to_DM().to_field().inv().to_Matrix()


class ShortForm:
    """Its formulas are in the coefficients, the model's constants, and the symbols of `meanings`.

    `substituted` gives the coefficients that the constraints fix, and `equations` are what that leaves. `constants`
    has those of each equation, by its place. The other coefficients are the `slopes`.
    """

    def __init__(self, model: Model, weights: Sequence[sp.Expr], ridge: sp.Expr = sp.S.Zero) -> None:
        self.model = model
        self.meanings: dict[sp.Symbol, Meaning] = {}
        self._symbols: dict[Meaning, sp.Symbol] = {}
        weighing = sp.Tuple(*weights).free_symbols - {*map(sp.Symbol, model.constants)}
        self._variables = {*map(sp.Symbol, model.variables), *weighing}

        coefficients = [*map(sp.Symbol, model.coefficients)]
        substitution = Substitution(model)
        self.substituted = substitution.solved
        self.equations = [
            Equation(*_factor_and_rest(weight, self._variables), *substitution.reduced(equation))
            for equation, weight in zip(model.equations or [model], weights, strict=True)
        ]
        charged = (a for a, is_charged in zip(coefficients, model.penalised, strict=True) if is_charged)
        self.penalty = ridge * sp.Add(*(self.substituted.get(a, a) ** 2 for a in charged))

        self.constants = {k: found for k, each in enumerate(self.equations) if (found := self._constants_of(each))}
        eliminated = {*self.substituted, *(a for each in self.constants.values() for a in each.coefficients)}
        self.slopes = [a for a in coefficients if a not in eliminated]

    def symbol(self, meaning: Meaning) -> sp.Symbol:
        if meaning not in self._symbols:
            self._symbols[meaning] = sp.Dummy()
            self.meanings[self._symbols[meaning]] = meaning
        return self._symbols[meaning]

    def value(self, symbol: sp.Symbol, rows: ExactRows) -> Fraction:
        """Of a mean or a sum, on data."""
        return Fraction(self.in_plain_sums(symbol, lambda summand: sum(rows[summand], Fraction(0))))

    def in_plain_sums(self, symbol: sp.Symbol, total: Callable[[sp.Expr], Fraction | sp.Expr]) -> Fraction | sp.Expr:
        """A mean or a sum, from what `total` gives for each summand."""
        meaning = self.meanings[symbol]
        if isinstance(meaning, PlainSum):
            return total(meaning.summand)
        if isinstance(meaning, Mean):
            weight = meaning.weight * meaning.level
            return total(weight * meaning.quantity) / total(weight)
        assert isinstance(meaning, SumAboutMeans)
        f, g = meaning.first.quantity, meaning.second.quantity
        levels = next(each.levels for each in self.constants.values() if each.category == meaning.first.category)
        weights = [meaning.first.weight * level for level in levels if meaning.level in (1, level)]
        return reduce(add, (total(w * f * g) - total(w * f) * total(w * g) / total(w) for w in weights))

    def _constants_of(self, equation: Equation) -> Constants | None:
        """A category takes more coefficients out than a plain constant does, so it is tried first."""
        uses = Counter(a for each in self.equations for a in each.terms)
        own = {a: term for a, term in equation.terms.items() if uses[a] == 1 and not self.penalty.has(a)}
        for category, levels in (*_categories(self.model), (None, [sp.S.One])):
            others = self._variables - {category}
            steady = [a for a, term in equation.terms.items() if not term.free_symbols & others]
            if len(steady) == len(levels) and own.keys() >= {*steady}:
                design = sp.Matrix([[at_level(own[a], level) for a in steady] for level in levels])
                if design.to_DM().rank() == len(levels):
                    return Constants(category, levels, steady, design)
        return None

    def total_weight(self, place: int, level: sp.Expr) -> sp.Expr:
        equation = self.equations[place]
        return equation.scale * self.symbol(PlainSum(equation.weight * level))

    def mean(self, place: int, expression: sp.Expr, level: sp.Expr) -> sp.Expr:
        """The model's own means are the same ones, so that of x − x̄ comes out as zero."""
        weight = self.equations[place].weight

        def linear(each: sp.Expr) -> sp.Expr:
            steady, factor, quantity = _steady_and_varying(each, self._variables)
            return steady + factor * self.symbol(Mean(quantity, weight, level)) if factor else steady

        found = linear(at_level(expression, level))
        own = (mean for mean in self.model.open_means if level == 1 and found.has(sp.Symbol(mean.name)))
        return found.xreplace({sp.Symbol(mean.name): linear(mean.of) for mean in own})

    def deviation(self, place: int, expression: sp.Expr) -> tuple[sp.Expr, Deviation]:
        """A factor that is steady within each level, and what it multiplies."""
        category = self.constants[place].category
        _, factor, quantity = _steady_and_varying(expression, self._variables - {category})
        return factor, Deviation(quantity, self.equations[place].weight, category)

    def height(self, place: int, level: sp.Expr) -> sp.Expr:
        """What a level's constant part must be, for its residuals to have the mean zero."""
        equation = self.equations[place]
        sloping = (a * self.mean(place, term, level) for a, term in equation.terms.items() if a in self.slopes)
        return self.mean(place, equation.response, level) - sp.Add(*sloping)

    def solved_constants(self, place: int) -> dict[sp.Symbol, sp.Expr]:
        """In the means and the slopes."""
        constants = self.constants[place]
        heights = sp.Matrix([self.height(place, level) for level in constants.levels])
        return dict(zip(constants.coefficients, constants.inverse * heights, strict=True))

    def plain_product(self, place: int, first: sp.Expr, second: sp.Expr) -> sp.Expr:
        """The weighted sum of their product. The weight's formula goes into the sum, and may cancel there."""
        equation = self.equations[place]
        (k, f), (m, g) = (_factor_and_rest(each, self._variables) for each in (first, second))
        factor, summand = _factor_and_rest(with_indicators_merged(equation.weight * f * g), self._variables)
        return equation.scale * k * m * factor * self.symbol(PlainSum(summand)) if factor else sp.S.Zero

    def product(self, place: int, first: sp.Expr, second: sp.Expr) -> sp.Expr:
        """About the means, if the equation's constants have been eliminated."""
        if place not in self.constants:
            return self.plain_product(place, first, second)
        (k, f), (m, g) = (self.deviation(place, each) for each in (first, second))
        if not (factor := with_indicators_merged(k * m)):
            return sp.S.Zero
        level, factor = split(factor)
        f, g = sorted((f, g), key=self.deviations.index)  # So that it has one name, whichever comes first.
        return self.equations[place].scale * factor * self.symbol(SumAboutMeans(f, g, level))

    def _varying(self, expressions: Iterable[tuple[int, sp.Expr]]) -> list[Deviation]:
        found = (self.deviation(place, each) for place, each in expressions)
        return [*dict.fromkeys(deviation for factor, deviation in found if factor)]

    @cached_property
    def deviations_of_terms(self) -> list[Deviation]:
        return self._varying(
            (k, self.equations[k].terms.get(a, sp.S.Zero)) for a in self.slopes for k in self.constants
        )

    @cached_property
    def deviations(self) -> list[Deviation]:
        """Those of the terms, and then those of the responses."""
        of_responses = self._varying((k, self.equations[k].response) for k in self.constants)
        return [*dict.fromkeys([*self.deviations_of_terms, *of_responses])]

    @cached_property
    def system(self) -> sp.Matrix:
        """The normal equations of the slopes, with the right side as the last column."""
        matrix = sp.zeros(len(self.slopes), len(self.slopes))
        known = sp.zeros(len(self.slopes), 1)
        if self.penalty and self.slopes:
            halved = [sp.expand(self.penalty.diff(a) / 2) for a in self.slopes]
            matrix, known = sp.linear_eq_to_matrix(halved, self.slopes)
        for place, equation in enumerate(self.equations):
            terms = {j: equation.terms[a] for j, a in enumerate(self.slopes) if a in equation.terms}
            for j, k in product(terms, repeat=2):
                matrix[j, k] += self.product(place, terms[j], terms[k])
            for j, term in terms.items():
                known[j] += self.product(place, term, equation.response)
        return matrix.row_join(known)

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The places of the slopes that must be solved for together."""
        return blocks_of(self.system) if self.slopes else []

    def quotients(self, block: Sequence[int]) -> list[tuple[sp.Expr, sp.Expr]]:
        """Each slope's numerator and denominator by Cramer's rule, less the factors that stand outside both."""
        matrix, known = self.system[block, block], self.system[block, -1]
        below_factor, below = self.factored(matrix.det(method="berkowitz"))
        found = []
        for numerator in matrix.adjugate(method="berkowitz") * known:
            above_factor, above = self.factored(numerator)
            top, bottom = sp.fraction(above_factor / below_factor)
            found.append((top * above, bottom * below))
        return found

    def factored(self, polynomial: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The numbers and constants that all of its terms share, and the rest."""
        return _factor_and_rest(sp.factor_terms(sp.expand_mul(polynomial)), self.meanings)


def _categories(model: Model) -> list[tuple[sp.Symbol, list[sp.Expr]]]:
    """Each one with the indicators of all its levels, the reference too. Those with the most levels come first."""
    sizes: dict[sp.Symbol, int] = {}
    for category, place in (level.args for level in sp.ordered(sp.Tuple(*model.terms).atoms(Level))):
        sizes[category] = max(sizes.get(category, 0), int(place) + 1)
    in_order = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [(category, [Level(category, k) for k in range(sizes[category])]) for category in in_order]


def _factor_and_rest(expression: sp.Expr, variables: Collection[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """The factor holds none of the variables."""
    if not expression.free_symbols & {*variables}:
        return expression, sp.S.One
    factor, rest = expression.as_independent(*variables, as_Add=False)
    return factor, rest


def _steady_and_varying(expression: sp.Expr, variables: Collection[sp.Symbol]) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """expression = steady + factor·quantity, where only the quantity holds a variable."""
    if not expression.free_symbols & {*variables}:
        return expression, sp.S.Zero, sp.S.One
    factor, rest = _factor_and_rest(expression, variables)
    steady, varying = rest.as_independent(*variables, as_Add=True)
    inner, quantity = _factor_and_rest(varying, variables)
    return factor * steady, factor * inner, quantity

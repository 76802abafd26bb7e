"""The normal equations of a model of one equation or several, over named, distinct sums."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, compress

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.blocks import LARGEST_CLOSED_FORM, solution_of
from lsqsym.algebra.calculus import differentiate
from lsqsym.algebra.identities import refuse_identities
from lsqsym.algebra.names import TrueNames
from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.model import Model, as_model
from lsqsym.model.expansion import expanded, ordinary
from lsqsym.naming import Names


class Derivation(Typeset):
    """The system A·a = b that sets the derivatives of S_r to zero.

    `matrix` and `rhs` are A and b over one plain symbol for each distinct sum, and `summands` maps each such
    symbol to what it sums. `weight` is the symbol of a row's weight, or 1.

    For several equations, S_r and each entry are the sum over the `parts`, which are the equations with their
    weights. Observation equations have no rows to sum over, so their entries hold the observations themselves.

    A ridge penalty or constraints add `addition` to S_r. `matrix` and `rhs` stay as they are, and `system` is what
    must then be solved. `ridge` is the symbol λ, or 0, and `multipliers` has a symbol for each constraint.
    """

    def __init__(
        self, model: Model, *, weighted: bool = False, weights: Sequence[sp.Expr] = (), has_rows: bool = False
    ) -> None:
        """`weights` gives each equation a formula of its own, in place of the symbol that `weighted` brings.

        With `has_rows`, even observation equations are summed over the rows of a table.
        """
        self.model = model
        self.has_rows = has_rows or not model.is_observations
        columns = [symbol.name for weight in weights for symbol in weight.free_symbols]
        self._names = Names([*model.variables, *model.coefficients, *model.constants, *columns])
        self.weight = sp.Symbol(self._names.new("w")) if weighted or weights else sp.S.One
        self.parts = tuple(zip(model.equations or [model], weights or self._weights(), strict=True))
        self.count = sp.Symbol(self._names.new("n"))
        self.ridge = sp.Symbol(self._names.new("lambda")) if model.ridge else sp.S.Zero
        self.multipliers = tuple(sp.Symbol(self._names.new(f"mu{k + 1}")) for k in range(len(model.constraints)))
        self._linear = (*map(sp.Symbol, model.coefficients), *self.multipliers)
        self.summands: dict[sp.Symbol, sp.Expr] = {}
        weighing = [symbol.name for _, weight in self.parts for symbol in weight.free_symbols]
        self._sum_names = TrueNames([*model.variables, *model.constants, *weighing], self._names)
        self._symbols: dict[sp.Expr, sp.Symbol] = {}

        self._places = {name: place for place, name in enumerate(model.coefficients)}
        self.matrix = self._matrix()
        self.rhs = self._rhs()

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        """The coefficients, and then the multipliers."""
        return self._linear

    def _weights(self) -> list[sp.Expr]:
        """A row has one weight for all of its equations, but an observation has its own."""
        count = len(self.model.equations) or 1
        if self.weight != 1 and not self.has_rows:
            return [sp.Symbol(self._names.new(f"w{k + 1}")) for k in range(count)]
        return [self.weight] * count

    def _terms(self, equation: Model) -> list[tuple[int, sp.Expr]]:
        """Each with the place of its coefficient among those of the whole model."""
        return [(self._places[name], term) for name, term in zip(equation.coefficients, equation.terms, strict=True)]

    def _matrix(self) -> sp.ImmutableMatrix:
        upper = defaultdict(list)
        for equation, weight in self.parts:
            for (k, z_k), (j, z_j) in combinations_with_replacement(self._terms(equation), 2):
                upper[min(k, j), max(k, j)].append(self._named(differentiate().entry(weight, z_k, z_j)))
        places = range(len(self._places))
        return sp.ImmutableMatrix([[sp.Add(*upper[min(k, j), max(k, j)]) for j in places] for k in places])

    def _rhs(self) -> sp.ImmutableMatrix:
        known: list[list[sp.Expr]] = [[] for _ in self._places]
        for equation, weight in self.parts:
            for k, z_k in self._terms(equation):
                known[k].append(self._named(differentiate().known(weight, z_k, equation.response)))
        return sp.ImmutableMatrix([sp.Add(*each) for each in known])

    def _named(self, product: sp.Expr) -> sp.Expr:
        """Σ of a product over the rows: a number times the symbol of that sum."""
        if not self.has_rows or (self.model.equations and product == 0):
            return product
        number, summand = product.as_coeff_Mul()
        if summand not in self._symbols:
            symbol = self.count if summand == 1 else sp.Symbol(self._sum_names.of_sum(summand))
            self._symbols[summand] = symbol
            self.summands[symbol] = summand
        return number * self._symbols[summand]

    @cached_property
    def penalty(self) -> sp.Expr:
        """λΣa², or 0."""
        charged = compress(self._linear, self.model.penalised)
        return self.ridge * sp.Add(*(each**2 for each in charged))

    @cached_property
    def addition(self) -> sp.Expr:
        """The penalty, and 2μ times the gap of each constraint. The 2 cancels the chain rule's."""
        a = sp.Matrix(self._linear[: self.matrix.rows])
        gaps = (a.dot(row[:-1]) - row[-1] for row in self.model.constraints)
        return self.penalty + sp.Add(*(2 * mu * gap for mu, gap in zip(self.multipliers, gaps, strict=True)))

    @cached_property
    def extra(self) -> sp.ImmutableMatrix:
        """What `addition` puts into each entry of `system`."""
        halved = [sp.expand(self.addition.diff(unknown) / 2) for unknown in self._linear]
        return sp.ImmutableMatrix.hstack(*sp.linear_eq_to_matrix(halved, self._linear))

    @cached_property
    def system(self) -> sp.ImmutableMatrix:
        """The equations for the `unknowns`, with the right side as the last column."""
        size, count = self.matrix.rows, len(self.multipliers)
        plain = self.matrix.row_join(sp.zeros(size, count)).row_join(self.rhs)
        return plain.col_join(sp.zeros(count, plain.cols)) + self.extra

    def cramer(self) -> tuple[list[sp.Expr], sp.Expr]:
        """The numerator of each coefficient by Cramer's rule, and their denominator, which is never negative."""
        if not self.has_rows:
            raise LsqError("Observation equations have no sums to apply Cramer's rule to. Use closed_form().")
        if (size := len(self._linear)) > LARGEST_CLOSED_FORM:
            counted = "coefficients and multipliers" if self.multipliers else "coefficients"
            raise LsqError(
                f"A closed form is offered for up to {LARGEST_CLOSED_FORM} {counted}, and this model has {size}: "
                "it would have tens of thousands of terms. `lsqsym fit --exact` solves any size in fractions."
            )
        ring = sp.QQ[(*self.summands, *self.ridge.free_symbols)]
        system = DomainMatrix([[*map(ring.from_sympy, row)] for row in self.system.tolist()], self.system.shape, ring)
        adjugate, determinant = system[:, :-1].adj_det()
        sign = (-1) ** len(self.multipliers)
        numerators = (adjugate * system[:, -1:]).to_Matrix()[: self.matrix.rows]
        return [sign * top for top in numerators], sign * ring.to_sympy(determinant)

    def closed_form(self) -> dict[str, sp.Expr]:
        """Each coefficient as a ratio of polynomials in the sums, and in λ under a ridge.

        For observation equations it is a formula of the observations, or a number.
        """
        if self.model.equations:
            return dict(zip(self.model.coefficients, solution_of(self.system), strict=False))
        numerators, denominator = self.cramer()
        return {name: top / denominator for name, top in zip(self.model.coefficients, numerators, strict=True)}


def derive(model: Model | str, *, weighted: bool = False) -> Derivation:
    """Build S_r for a model, differentiate it, and collect the normal equations."""
    model = as_model(model)
    return _derived(
        ordinary(expanded(model, {}, "A derivation")) if model.has_categories_or_splines else model, weighted
    )


@lru_cache(maxsize=64)
def _derived(model: Model, weighted: bool) -> Derivation:
    refuse_identities(model)
    return Derivation(model, weighted=weighted)

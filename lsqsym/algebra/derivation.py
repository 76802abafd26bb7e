"""The normal equations of one model, over named, distinct sums."""

from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, zip_longest

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.calculus import differentiate
from lsqsym.algebra.identities import refuse_identities
from lsqsym.algebra.names import label
from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.model import Model, as_model
from lsqsym.model.expansion import expanded, ordinary
from lsqsym.naming import Names

LARGEST_CLOSED_FORM = 6


class Derivation(Typeset):
    """S_r, its derivatives, and the system A·a = b that sets them to zero.

    `matrix` and `rhs` are A and b over one plain symbol for each distinct sum, and `sums` maps each such symbol to
    its summand. `weight` is the symbol of a row's weight, or 1.

    A ridge penalty or constraints add `addition` to S_r. `matrix` and `rhs` stay as they are, and `system` is what
    must then be solved. `ridge` is the symbol λ, or 0, and `multipliers` has a symbol for each constraint.
    """

    def __init__(self, model: Model, *, weighted: bool = False) -> None:
        self.model = model
        self._names = Names([*model.variables, *model.coefficients, *model.constants])
        self.weight = sp.Symbol(self._names.new("w")) if weighted else sp.S.One
        self.row = sp.Symbol(self._names.new("i"), integer=True)
        self.count = sp.Symbol(self._names.new("n"))
        self.ridge = sp.Symbol(self._names.new("lambda")) if model.ridge else sp.S.Zero
        self.multipliers = tuple(sp.Symbol(self._names.new(f"mu{k + 1}")) for k in range(len(model.constraints)))
        self.unknowns = (*map(sp.Symbol, model.coefficients), *self.multipliers)
        self.sums: dict[sp.Symbol, sp.Expr] = {}
        self._symbols: dict[sp.Expr, sp.Symbol] = {}

        calculus, terms, size = differentiate(), model.terms, len(model.terms)
        upper = {
            (k, j): self._named(calculus.entry(self.weight, terms[k], terms[j]))
            for k, j in combinations_with_replacement(range(size), 2)
        }
        self.matrix = sp.ImmutableMatrix([[upper[min(k, j), max(k, j)] for j in range(size)] for k in range(size)])
        self.rhs = sp.ImmutableMatrix([self._named(calculus.known(self.weight, z, model.response)) for z in terms])

    def _named(self, product: sp.Expr) -> sp.Expr:
        """Σ of a product over the rows: a number times the symbol of that sum."""
        number, summand = product.as_coeff_Mul()
        if summand not in self._symbols:
            symbol = self.count if summand == 1 else sp.Symbol(self._names.new(f"sum_{label(summand)}"))
            self._symbols[summand], self.sums[symbol] = symbol, summand
        return number * self._symbols[summand]

    @cached_property
    def _rows(self) -> dict[sp.Symbol, sp.Indexed]:
        symbols = [*map(sp.Symbol, self.model.variables), *self.weight.free_symbols]
        return {symbol: sp.IndexedBase(symbol, real=True)[self.row] for symbol in symbols}

    def _sum(self, summand: sp.Expr) -> sp.Sum:
        # Sum's constructor folds every where() into one, which takes exponential time.
        unfolded = sp.Expr.__new__(sp.Sum, summand, sp.Tuple(self.row, 1, self.count))
        unfolded.is_commutative = True
        return unfolded

    @cached_property
    def _one_row(self) -> sp.Tuple:
        """Its weight, its response and its fitted value."""
        return sp.Tuple(self.weight, self.model.response, self.model.right - self.model.offset).xreplace(self._rows)

    @cached_property
    def s_r(self) -> sp.Sum:
        return self._sum(differentiate().square(*self._one_row))

    @cached_property
    def addition(self) -> sp.Expr:
        """λΣa², and 2μ times the gap of each constraint. The 2 cancels the chain rule's."""
        a = sp.Matrix(self.unknowns[: self.matrix.rows])
        squares = sp.Add(*(each**2 for each, penalised in zip(a, self.model.penalised, strict=True) if penalised))
        gaps = (a.dot(row[:-1]) - row[-1] for row in self.model.constraints)
        return self.ridge * squares + sp.Add(*(2 * mu * gap for mu, gap in zip(self.multipliers, gaps, strict=True)))

    @property
    def objective(self) -> sp.Expr:
        return self.s_r + self.addition

    @cached_property
    def gradient(self) -> sp.Tuple:
        """The objective's derivative by each of the `unknowns`."""
        slopes = (self._sum(differentiate().slope(*self._one_row, z.xreplace(self._rows))) for z in self.model.terms)
        pairs = zip_longest(slopes, self.unknowns, fillvalue=0)
        return sp.Tuple(*(slope + self.addition.diff(unknown) for slope, unknown in pairs))

    @cached_property
    def extra(self) -> sp.ImmutableMatrix:
        """What `addition` puts into each entry of `system`."""
        halved = [sp.expand(self.addition.diff(unknown) / 2) for unknown in self.unknowns]
        return sp.ImmutableMatrix.hstack(*sp.linear_eq_to_matrix(halved, self.unknowns))

    @cached_property
    def system(self) -> sp.ImmutableMatrix:
        """The equations for the `unknowns`, with the right side as the last column."""
        size, count = self.matrix.rows, len(self.multipliers)
        plain = self.matrix.row_join(sp.zeros(size, count)).row_join(self.rhs)
        return plain.col_join(sp.zeros(count, plain.cols)) + self.extra

    @cached_property
    def equations(self) -> sp.Tuple:
        """The normal equations, with the coefficients outside the sums."""
        written = {symbol: self._sum(each.xreplace(self._rows)) for symbol, each in self.sums.items() if each != 1}
        sides = zip(self.system[:, :-1] * sp.Matrix(self.unknowns), self.system[:, -1], strict=True)
        return sp.Tuple(*(sp.Eq(*(side.xreplace(written) for side in pair), evaluate=False) for pair in sides))

    def cramer(self) -> tuple[list[sp.Expr], sp.Expr]:
        """The numerator of each coefficient by Cramer's rule, and their denominator, which is never negative."""
        if (size := len(self.unknowns)) > LARGEST_CLOSED_FORM:
            counted = "coefficients and multipliers" if self.multipliers else "coefficients"
            raise LsqError(
                f"A closed form is offered for up to {LARGEST_CLOSED_FORM} {counted}, and this model has {size}: "
                "it would have tens of thousands of terms. `lsqsym fit --exact` solves any size in fractions."
            )
        ring = sp.QQ[(*self.sums, *self.ridge.free_symbols)]
        system = DomainMatrix([[*map(ring.from_sympy, row)] for row in self.system.tolist()], self.system.shape, ring)
        adjugate, determinant = system[:, :-1].adj_det()
        sign = (-1) ** len(self.multipliers)
        numerators = (adjugate * system[:, -1:]).to_Matrix()[: self.matrix.rows]
        return [sign * top for top in numerators], sign * ring.to_sympy(determinant)

    def closed_form(self) -> dict[str, sp.Expr]:
        """Each coefficient as a ratio of polynomials in the sums, and in λ under a ridge."""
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

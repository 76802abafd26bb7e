"""The normal equations of one model, over named, distinct sums."""

from functools import cached_property, lru_cache

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.calculus import COUNT, ROW, differentiate
from lsqsym.algebra.identities import refuse_identities
from lsqsym.algebra.names import Names, label
from lsqsym.display import Typeset
from lsqsym.errors import LsqError
from lsqsym.model import Model, as_model

LARGEST_CLOSED_FORM = 6


class Derivation(Typeset):
    """S_r, its derivatives, and the system A·a = b that sets them to zero.

    `matrix` and `rhs` are A and b over one plain symbol for each distinct sum, and `sums` maps each such symbol to
    its summand. `weight` is the symbol of a row's weight, or 1.
    """

    def __init__(self, model: Model, *, weighted: bool = False) -> None:
        self.model = model
        self._names = Names([*model.variables, *model.coefficients, *model.constants])
        self.weight = sp.Symbol(self._names.new("w")) if weighted else sp.S.One
        self.row = sp.Symbol(self._names.new(ROW.name), integer=True)
        self.count = sp.Symbol(self._names.new(COUNT.name))
        self.sums: dict[sp.Symbol, sp.Expr] = {}
        self._symbols: dict[sp.Expr, sp.Symbol] = {}

        self._calculus = calculus = differentiate(len(model.terms), weighted)
        self._basis = {
            **dict(zip(calculus.z, model.terms, strict=True)),
            calculus.y: model.response,
            **({calculus.w: self.weight} if weighted else {}),
        }
        self.matrix = sp.ImmutableMatrix([[self._named(entry) for entry in row] for row in calculus.matrix])
        self.rhs = sp.ImmutableMatrix([self._named(entry) for entry in calculus.rhs])

    def _named(self, opaque: sp.Expr) -> sp.Expr:
        """Σ of a summand with the basis put in: a number times the symbol of that sum."""
        number, summand = opaque.xreplace(self._basis).as_coeff_Mul()
        if summand not in self._symbols:
            symbol = self.count if summand == 1 else sp.Symbol(self._names.new(f"sum_{label(summand)}"))
            self._symbols[summand], self.sums[symbol] = symbol, summand
        return number * self._symbols[summand]

    @cached_property
    def _rows(self) -> dict[sp.Symbol, sp.Indexed]:
        symbols = [*map(sp.Symbol, self.model.variables), *self.weight.free_symbols]
        return {symbol: sp.IndexedBase(symbol, real=True)[self.row] for symbol in symbols}

    def summed(self, summand: sp.Expr) -> sp.Sum:
        """Σ over the rows of an expression in the variables."""
        return self._sum(summand.xreplace(self._rows))

    def _sum(self, summand: sp.Expr) -> sp.Sum:
        # Sum's constructor folds every where() into one, which takes exponential time.
        unfolded = sp.Expr.__new__(sp.Sum, summand, sp.Tuple(self.row, 1, self.count))
        unfolded.is_commutative = True
        return unfolded

    @cached_property
    def _indexed_basis(self) -> dict[sp.Expr, sp.Expr]:
        coefficients = dict(zip(self._calculus.a, map(sp.Symbol, self.model.coefficients), strict=True))
        return coefficients | {opaque: term.xreplace(self._rows) for opaque, term in self._basis.items()}

    @cached_property
    def s_r(self) -> sp.Sum:
        return self._sum(self._calculus.s_r.function.xreplace(self._indexed_basis))

    @cached_property
    def gradient(self) -> sp.Tuple:
        """∂S_r/∂aⱼ for each coefficient."""
        return sp.Tuple(*(self._sum(each.function.xreplace(self._indexed_basis)) for each in self._calculus.gradient))

    @cached_property
    def equations(self) -> sp.Tuple:
        """The normal equations, with the coefficients outside the sums."""
        written = {symbol: symbol if summand == 1 else self.summed(summand) for symbol, summand in self.sums.items()}
        sides = zip(self.matrix * sp.Matrix([*map(sp.Symbol, self.model.coefficients)]), self.rhs, strict=True)
        return sp.Tuple(*(sp.Eq(*(side.xreplace(written) for side in pair), evaluate=False) for pair in sides))

    def closed_form(self) -> dict[str, sp.Expr]:
        """Each coefficient as a ratio of polynomials in the sums, by Cramer's rule."""
        size = self.matrix.rows
        if size > LARGEST_CLOSED_FORM:
            raise LsqError(
                f"A closed form is offered for up to {LARGEST_CLOSED_FORM} coefficients, and this model has {size}: "
                "it would have tens of thousands of terms. `lsqsym fit --exact` solves any size in fractions."
            )
        ring = sp.QQ[tuple(self.sums)]
        matrix, rhs = (
            DomainMatrix([[ring.from_sympy(entry) for entry in row] for row in part.tolist()], part.shape, ring)
            for part in (self.matrix, self.rhs)
        )
        adjugate, determinant = matrix.adj_det()
        denominator = ring.to_sympy(determinant)
        numerators = (adjugate * rhs).to_Matrix()
        return {name: top / denominator for name, top in zip(self.model.coefficients, numerators, strict=True)}


@lru_cache(maxsize=64)
def derive(model: Model | str, *, weighted: bool = False) -> Derivation:
    """Build S_r for a model, differentiate it, and collect the normal equations."""
    model = as_model(model)
    refuse_identities(model)
    return Derivation(model, weighted=weighted)

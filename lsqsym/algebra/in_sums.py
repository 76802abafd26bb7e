"""A derivation as its user gets it: in SymPy's Sums, over the user's own symbols."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import sympy as sp

from lsqsym.algebra.calculus import differentiate
from lsqsym.algebra.formulas import covariance_from, covariance_of, estimates_of, solved
from lsqsym.algebra.means import SparseDerivation
from lsqsym.algebra.short_form import ShortForm
from lsqsym.algebra.slopes import slope
from lsqsym.algebra.sum_values import SumValues
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.expansion import Levels
from lsqsym.model.markers import Level, with_indicators_merged
from lsqsym.model.piecewise import in_branches


class DerivationInSums(SparseDerivation):
    """Each variable x is `IndexedBase(x)[row]`, in `count` rows that are numbered from `first_row`.

    A category's variable holds the place of the row's level, counted from 0. The error in a row has the variance
    `sigma`² over the row's weight. For a curved model, `matrix`, `rhs` and `system` are those of the coefficients
    alone, with the searched parameters taken as known.
    """

    def __init__(
        self, model: Model, *, weighted: bool, weights: Sequence[sp.Expr], levels: Levels, first_row: int
    ) -> None:
        """The model and the weights are in plain symbols, and the model has been expanded by its `levels`."""
        super().__init__(model, weighted=weighted, weights=weights)
        self.levels = levels
        self.first_row = first_row
        self.row = sp.Symbol(self._names.new("i"), integer=True)
        self._other_row = sp.Symbol(self._names.new("j"), integer=True)  # For a mean inside a sum.
        self.sigma = sp.Symbol(self._names.new("sigma"))
        self._searched = tuple(map(sp.Symbol, model.searched))
        weighing = {symbol for _, weight in self.parts for symbol in weight.free_symbols}
        self._of_rows = ({*map(sp.Symbol, model.variables)} | weighing) - {*map(sp.Symbol, model.constants)}
        # The algebra is done on a plain symbol for each summand, since SymPy would look inside a Sum at every step.
        self._stand_ins: dict[sp.Expr, sp.Symbol] = {sp.S.One: self.count}
        self._summed: dict[sp.Symbol, sp.Expr] = {}

    @property
    def unknowns(self) -> tuple[sp.Symbol, ...]:
        """The coefficients, the multipliers of any constraints, and then any searched parameters."""
        return tuple(each.xreplace(self.model.own_symbols) for each in (*self._linear, *self._searched))

    @cached_property
    def sums(self) -> dict[sp.Symbol, sp.Expr]:
        """The Sum that each symbol of `matrix`, `rhs` and `closed_form` stands for."""
        return dict(zip(self._totals, self._written(sp.Tuple(*self._totals.values())), strict=True))

    @cached_property
    def s_r(self) -> sp.Expr:
        return sp.Add(*(self._sum(differentiate().square(*_one_row(*part))) for part in self.parts))

    @property
    def objective(self) -> sp.Expr:
        return self.s_r + self.addition.xreplace(self.model.own_symbols)

    @cached_property
    def gradient(self) -> sp.Tuple:
        """The objective's derivative by each of the `unknowns`."""
        found = {each: self.addition.diff(each) for each in (*self._linear, *self._searched)}
        found = {unknown: each.xreplace(self.model.own_symbols) for unknown, each in found.items()}
        for equation, weight in self.parts:
            for unknown, z in self._slopes(equation).items():
                found[unknown] += self._sum(differentiate().slope(*_one_row(equation, weight), z))
        return sp.Tuple(*found.values())

    @cached_property
    def equations(self) -> sp.Tuple:
        """The normal equations, with the coefficients outside the sums. There is one for each of the `unknowns`."""
        sides: list[tuple[sp.Expr, sp.Expr]] = []
        if self._linear:
            sides += zip(self._system[:, :-1] * sp.Matrix(self._linear), self._system[:, -1], strict=True)
        sides += map(self._sides_for_parameter, self._searched)
        return sp.Tuple(*(sp.Eq(*pair, evaluate=False) for pair in self._written(sp.Tuple(*sides))))

    @cached_property
    def solution(self) -> dict[sp.Symbol, sp.Expr]:
        """Each coefficient's estimate."""
        if self._searched:
            raise self._no_formula()
        coefficients = self._linear[: self.matrix.rows]
        if self.has_rows:
            estimates = estimates_of(self._form)
        else:
            estimates = dict(zip(self._linear, solved(self.system), strict=True))
        formulas = self._written(sp.Tuple(*map(estimates.get, coefficients)))
        return dict(zip(self.unknowns, formulas, strict=False))

    @cached_property
    def covariance(self) -> sp.Matrix:
        """Of the estimates, in the order of the `unknowns`. For a curved model it holds to first order."""
        if self.has_rows and not self._searched:
            unscaled = covariance_of(self._form)
        else:
            unknowns = (*self._linear, *self._searched)
            matrix = self._linearised_matrix() if self._searched else self.system[:, :-1]
            places = [k for k, unknown in enumerate(unknowns) if unknown not in self.multipliers]
            unscaled = covariance_from(matrix, self.penalty, unknowns)[places, places]
        return sp.Matrix(self._written(sp.ImmutableMatrix(self.sigma**2 * unscaled)))

    @cached_property
    def _form(self) -> ShortForm:
        return ShortForm(self.model, [weight for _, weight in self.parts], self.ridge)

    def closed_form(self) -> dict[str, sp.Expr]:
        if not self.model.coefficients:
            raise self._no_formula()
        return {name: each.xreplace(self.model.own_symbols) for name, each in super().closed_form().items()}

    def evaluate(self, formula: Any, data: Mapping[Any, Any]) -> Any:
        """The value of an expression in these Sums, or of a matrix or a dict of them.

        `data` has a sequence for each variable, and may have a number for any other symbol. Whole numbers and
        fractions give an exact answer, and floats give floats.
        """
        values = SumValues(data, self.count, self.levels)
        if isinstance(formula, Mapping):
            return {key: values.of(each) for key, each in formula.items()}
        return values.of(formula)

    def _no_formula(self) -> LsqError:
        name = self.model.searched[0]
        return LsqError(
            f"The model is not linear in {', '.join(self.model.searched)}, so no formula solves its equations. "
            f"Use lsqsym.fit, or take {name} as known with constants={{{name!r}: None}}."
        )

    def _slopes(self, equation: Model) -> dict[sp.Symbol, sp.Expr]:
        """The derivative of the right side by each unknown. For a coefficient, that is its term."""
        terms = dict(zip(map(sp.Symbol, equation.coefficients), equation.terms, strict=True))
        return terms | {parameter: slope(equation.right, parameter) for parameter in self._searched}

    def _sides_for_parameter(self, parameter: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        [(model, weight)] = self.parts
        z = slope(model.right, parameter)
        terms = zip(map(sp.Symbol, model.coefficients), model.terms, strict=True)
        fitted = sp.Add(*(a * self._total(weight * z * term) for a, term in terms))
        return fitted + self._total(weight * z * model.offset), self._total(weight * z * model.left)

    def _linearised_matrix(self) -> sp.Matrix:
        """The matrix of a Gauss–Newton step, over all the `unknowns`."""
        [(model, weight)] = self.parts
        slopes = self._slopes(model)
        unknowns = (*self._linear, *self._searched)
        z = [slopes.get(each, sp.S.Zero) for each in unknowns]
        gram = sp.Matrix([[self._total(weight * z_k * z_j) for z_j in z] for z_k in z])
        return gram + sp.hessian(self.addition, unknowns) / 2

    def _total(self, product: sp.Expr) -> sp.Expr:
        """Σ of a product, as the factors that every row shares times a stand-in."""
        shared, summand = with_indicators_merged(product).as_independent(*self._of_rows, as_Add=False)
        if shared == 0:
            return shared
        if summand not in self._stand_ins:
            self._stand_ins[summand] = sp.Dummy()
            self._summed[self._stand_ins[summand]] = summand
        return shared * self._stand_ins[summand]

    @cached_property
    def _totals(self) -> dict[sp.Symbol, sp.Expr]:
        return {symbol: self._total(summand) for symbol, summand in self.summands.items()}

    @cached_property
    def _system(self) -> sp.ImmutableMatrix:
        return self.system.xreplace(self._totals)

    def _written(self, formulas: sp.Basic) -> Any:
        """In Sums and the user's symbols. A part that recurs, as the slopes do in each constant, is written once."""

        @cache
        def written(part: sp.Basic) -> sp.Basic:
            if part in self._summed:
                return self._sum(self._summed[part])
            if isinstance(part, sp.Dummy):
                return written(self._form.in_plain_sums(part, self._total))
            return part.func(*map(written, part.args)) if part.args else self._outside_rows.get(part, part)

        return written(formulas)

    @cached_property
    def _outside_rows(self) -> dict[sp.Symbol, sp.Expr]:
        """What is written for each plain symbol that has one value."""
        _, weight = self.parts[0]  # Only one equation is derived with means.
        own = self.model.own_symbols

        def total(summand: sp.Expr) -> sp.Expr:
            in_row = self._in_row(summand, self._other_row, own)
            return self.count if summand == 1 else self._over_rows(in_row, self._other_row)

        return own | {sp.Symbol(mean.name): total(weight * mean.of) / total(weight) for mean in self.model.open_means}

    def _sum(self, summand: sp.Expr) -> sp.Expr:
        if not self.has_rows:
            return summand.xreplace(self._outside_rows)
        return self._over_rows(self._in_row(summand, self.row, self._outside_rows), self.row)

    def _in_row(self, expression: sp.Expr, row: sp.Symbol, others: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
        indexed = {
            each: sp.IndexedBase(others.get(each, each))[row] for each in expression.free_symbols & self._of_rows
        }
        indicators = {level: sp.KroneckerDelta(*level.args) for level in expression.atoms(Level)}
        return in_branches(expression.xreplace(indicators)).xreplace({**others, **indexed})

    def _over_rows(self, summand: sp.Expr, row: sp.Symbol) -> sp.Expr:
        # Sum's constructor folds every where() into one, which takes exponential time.
        unfolded = sp.Expr.__new__(sp.Sum, summand, sp.Tuple(row, self.first_row, self.first_row + self.count - 1))
        unfolded.is_commutative = True
        return unfolded


def _one_row(equation: Model, weight: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """Its weight, its response and its fitted value."""
    return weight, equation.response, equation.right - equation.offset

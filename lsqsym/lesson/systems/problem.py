"""Several equations as one Problem, whose entries are the sums of theirs."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import sympy as sp

from lsqsym.algebra import Derivation
from lsqsym.algebra.blocks import factored
from lsqsym.lesson.maths import Math, Name, Number, Total, joined, raised, times, word
from lsqsym.lesson.notation import Notation
from lsqsym.lesson.problem import Problem, response_order
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint
from lsqsym.model.systems import stacked


class SystemProblem(Problem):
    """`labels` has the subscript that marks what belongs to each equation, such as its residual."""

    labels: Sequence[Math] = ()
    _parts: Sequence[Problem] = ()

    def _take(self, derivation: Derivation) -> None:
        model = derivation.model
        self.labels = self.labels or _labels(model.equations)
        self.write = self._notation(derivation)
        super()._take(derivation)
        pairs = zip(derivation.parts, self.labels, strict=True)
        self._parts = [self._part(equation, weight, label) for (equation, weight), label in pairs]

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

    def _part(self, equation: Model, weight: sp.Expr, label: Math) -> Problem:
        part = Problem.__new__(Problem)
        vars(part).update(vars(self))
        part.weight, part.label = weight, label
        part.left, part.offset, part.response = equation.left, equation.offset, equation.response
        part.coefficients, part.terms = [*map(sp.Symbol, equation.coefficients)], equation.terms
        part.matrix = [[weight * z_k * z_j for z_j in part.terms] for z_k in part.terms]
        part.rhs = [weight * z_k * part.response for z_k in part.terms]
        part.e = replace(self.stem(self.e.text + "εη"), sub=(label,))
        return part

    @property
    def parts(self) -> Sequence[Problem]:
        return self._parts

    @property
    def residual_count(self) -> Math:
        return times(Number(str(len(self.parts))), self.n)

    def recast(
        self, equations: Mapping[int, Model], constraints: Sequence[Constraint] = (), write: Notation | None = None
    ) -> Self:
        """In the same letters, with these equations in the places of the old ones, and without the rest."""
        used = [name for each in equations.values() for name in each.coefficients]
        names = [name for name in self.model.coefficients if name in used] if len(equations) > 1 else used
        own = [dict(zip(each.coefficients, each.terms, strict=True)) for each in equations.values()]
        model = self.model.replace(
            equations=tuple(equations.values()),
            coefficients=tuple(names),
            terms=tuple(stacked([terms.get(name, sp.S.Zero) for terms in own]) for name in names),
            constraints=tuple(constraints),
        )
        other = copy(self)
        other.labels, other.write = [self.labels[k] for k in equations], write or self.write
        other._take(Derivation(model, weights=[self.parts[k].weight for k in equations]))
        return other

    @property
    def shares_matrix(self) -> bool:
        """Whether the equations have the same terms and weights, and nothing ties their coefficients together."""
        first = self.parts[0]
        alike = all(set(part.terms) == set(first.terms) and part.weight == first.weight for part in self.parts)
        apart = sum(len(part.terms) for part in self.parts) == len(self.terms)
        return len(self.parts) > 1 and alike and apart and not self.restricted

    @property
    def fits(self) -> Sequence[Problem]:
        if not self.shares_matrix:
            return [self]
        fits, terms = [], self.model.equations[0].terms
        for k, equation in enumerate(self.model.equations):
            in_order = tuple(equation.coefficients[equation.terms.index(term)] for term in terms)
            fit = self.recast({k: equation.replace(coefficients=in_order, terms=terms)})
            fit.label, fit.misfit = self.labels[k], Total(squared_residual(self.parts[k]))
            fits.append(fit)
        return fits

    def s_r(self) -> Math:
        return joined("+", (part.s_r() for part in self.parts))


def _labels(equations: Sequence[Model]) -> list[Math]:
    """The left sides, if they are names that can tell the equations apart, and otherwise numbers."""
    names = [each.left.name for each in equations if each.left.is_Symbol and each.left.name.isalnum()]
    if len(set(names)) == len(equations):
        return [*map(word, names)]
    return [Number(str(k + 1)) for k in range(len(equations))]


def residual_of(part: Problem) -> Name:
    """In one row."""
    return part.write.subscripted(part.e, part.i)


def squared_residual(part: Problem) -> Math:
    """In one row, with its weight."""
    return part.write.term(part.weight, part.i, raised(residual_of(part)))[1] if part.weight.is_Pow else times(
        part.write(part.weight, part.i), raised(residual_of(part))
    )

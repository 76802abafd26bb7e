"""Each constraint is solved for one coefficient, which then drops out of the model."""

from collections.abc import Sequence

import sympy as sp

from lsqsym.model import Model

_HIGHEST_POWER = 8  # Past this, factoring is slow, and the factors are no shorter.
MOST_WITH_SYMBOLS = 2  # Of the constraints with a symbol among their multipliers. More give formulas pages long.

Terms = dict[sp.Symbol, sp.Expr]


def count_with_symbols(model: Model) -> int:
    return sum(bool(sp.Tuple(*row[:-1]).free_symbols) for row in model.constraints)


class Substitution:
    """`solved` has some coefficients in terms of those that stay free."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._coefficients = [*map(sp.Symbol, model.coefficients)]
        self._has_symbols = bool(sp.Tuple(*model.constraints).free_symbols)
        self._steps: Terms = {}  # Each formula as it was found, before the later ones were put into it.
        self.solved: Terms = {}
        for *row, value in model.constraints:
            terms = (k * self.solved.get(a, a) for k, a in zip(row, self._coefficients, strict=True))
            self._solve(sp.Add(*terms) - value)

    def _solve(self, gap: sp.Expr) -> None:
        """A constant goes first, and then whichever needs the simplest division."""
        _, multiples = _linear_in(gap, self._coefficients)
        multiples = {a: k for a, k in multiples.items() if not self._has_symbols or self._shortest(k)}

        def preference(a: sp.Symbol) -> tuple[bool, int, int]:
            place = self._coefficients.index(a)
            complexity = 0 if multiples[a].is_number else 1 + sp.count_ops(multiples[a])
            return self._model.terms[place].is_number, -complexity, place

        a = max(multiples, key=preference)
        formula = self._collected(-gap.xreplace({a: sp.S.Zero}) / multiples[a])
        self.solved = {other: self._collected(each.xreplace({a: formula})) for other, each in self.solved.items()}
        self.solved[a] = self._steps[a] = formula

    def reduced(self, equation: Model) -> tuple[sp.Expr, Terms]:
        """Its response, and the term of each free coefficient."""
        response = equation.response
        terms = dict(zip(map(sp.Symbol, equation.coefficients), equation.terms, strict=True))
        for a, formula in self._steps.items():
            if (term := terms.pop(a, None)) is None:
                continue
            known, multiples = _linear_in(formula, self._coefficients)
            response -= known * term
            for other, multiple in multiples.items():
                terms[other] = terms.get(other, sp.S.Zero) + multiple * term
        return response, {a: self._shortest(term) for a, term in terms.items()} if self._has_symbols else terms

    def _collected(self, formula: sp.Expr) -> sp.Expr:
        """With one term for each coefficient."""
        if not self._has_symbols:
            return sp.expand_mul(formula)
        known, multiples = _linear_in(formula, self._coefficients)
        return self._shortest(known) + sp.Add(*(self._shortest(k) * a for a, k in multiples.items()))

    def _shortest(self, expression: sp.Expr) -> sp.Expr:
        """In factors, if that is shorter. Calls stay whole, since SymPy would split exp(x - 1000)."""
        powers = (
            each for each in expression.atoms(sp.Pow) if not (each.exp.is_Integer and abs(each.exp) <= _HIGHEST_POWER)
        )
        opaque = {each: sp.Dummy() for each in sp.ordered({*expression.atoms(sp.Function), *powers})}
        factored = sp.factor(expression.xreplace(opaque), wrt=[*self._model.variables])
        return min(expression, factored.xreplace({dummy: each for each, dummy in opaque.items()}), key=sp.count_ops)


def _linear_in(expression: sp.Expr, coefficients: Sequence[sp.Symbol]) -> tuple[sp.Expr, Terms]:
    """The part that holds none of the coefficients, and what each one multiplies."""
    held = expression.free_symbols
    multiples = {a: sp.expand_mul(expression.diff(a)) for a in coefficients if a in held}
    return expression.xreplace(dict.fromkeys(multiples, sp.S.Zero)), {a: k for a, k in multiples.items() if k}

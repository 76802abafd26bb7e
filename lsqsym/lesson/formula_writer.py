"""A formula in sums and means, in the order in which a book would write its terms and factors."""

from collections.abc import Iterable, Mapping

import sympy as sp

from lsqsym.lesson.maths import ONE, Fenced, Math, Number, Ratio, Signed, Total, added, raised, times
from lsqsym.lesson.problem import Problem

Names = Mapping[sp.Symbol, Math]


class FormulaWriter:
    """Writes a formula with its named symbols in their order, and its positive terms first."""

    def __init__(self, p: Problem, names: Names) -> None:
        self._p = p
        self._names = names
        self._places = {symbol: place for place, symbol in enumerate(names)}
        self._unknowns = {a: place for place, a in enumerate(p.coefficients) if a not in names}

    def sum(self, formula: sp.Expr, multiplier: Math = ONE) -> Math:
        """The multiplier joins the numerator of a single fraction."""
        if not formula.is_Add:
            return added([self._term(formula, multiplier)] if formula else [])
        share, whole = formula.primitive()
        if share.q > 1 and all(abs(each.as_coeff_Mul()[0]) == 1 for each in whole.args):
            return Ratio(times(Number(str(share.p)), multiplier, self.sum(whole)), Number(str(share.q)))
        return times(multiplier, added(map(self._term, sorted(formula.args, key=self._order))))

    def _order(self, term: sp.Expr) -> tuple[int, bool, list[int]]:
        unknown = max((self._unknowns.get(each, -1) for each in term.free_symbols), default=-1)
        return unknown, term.could_extract_minus_sign(), self._places_in([term])

    def _places_in(self, parts: Iterable[sp.Expr]) -> list[int]:
        return sorted(self._places[each] for part in parts for each in part.free_symbols if each in self._places)

    def _term(self, term: sp.Expr, multiplier: Math = ONE) -> Signed:
        if not term.free_symbols & self._places.keys():
            return self._product(term, multiplier)
        top, bottom = sp.fraction(term)
        negative, above = self._product(top, multiplier)
        return negative, above if bottom == 1 else Ratio(above, self._product(bottom)[1])

    def _product(self, product: sp.Expr, multiplier: Math = ONE) -> Signed:
        p = self._p
        factors = sp.Mul.make_args(product)
        named = sorted((each for each in factors if self._places_in([each])), key=self._factor_order)
        unknowns = [each for each in factors if each in self._unknowns]
        others = sp.Mul(*(each for each in factors if each not in named and each not in unknowns))
        written = [self._factor(each, is_alone=len(named) == 1) for each in named]
        counts = [each for each in written if each == p.n]  # The count leads, as in na.
        negative, size = p.write.term(others, p.i, times(*counts, multiplier, *map(p.write, unknowns)))
        written = [each for each in written if each != p.n]
        return negative, written[0] if size == ONE and len(written) == 1 else times(size, *written)

    def _factor_order(self, factor: sp.Expr) -> tuple[bool, list[int]]:
        return bool(factor.is_Add), self._places_in([factor])

    def _factor(self, factor: sp.Expr, *, is_alone: bool) -> Math:
        base, exponent = factor.as_base_exp()
        written = self._names[base] if base.is_Symbol else self.sum(base)
        if exponent != 1:
            return raised(written, self._p.write(exponent))
        return Fenced(written) if isinstance(written, Total) and not is_alone else written

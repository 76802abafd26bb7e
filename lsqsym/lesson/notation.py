"""SymPy expressions → written mathematics, with a model's own names and in its own order."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import cache

import sympy as sp
from sympy.core.function import AppliedUndef

from lsqsym.lesson import maths, numbers
from lsqsym.lesson.maths import Call, Fenced, Math, Name, Number, Ratio, Signed, added, joined, raised, times, word
from lsqsym.model import divisor_of, is_decimal
from lsqsym.model.markers import BSpline, Level

_LETTERS = {name: letter for letter, name in maths.GREEK.items()}
NO_ROW = maths.Glyph("")  # The index where there are no rows.
RELATIONS = {"<=": "≤", ">=": "≥", "!=": "≠", "==": "="}
_FUNCTIONS: dict[str, Math] = {
    "log": word("ln"),
    "log10": Name("log", (Number("10"),), "word"),
    "log2": Name("log", (Number("2"),), "word"),
    "Heaviside": word("step"),
    **{name: word(name) for name in ("Si", "Ci", "Ei")},
    **{f"a{name}": word(f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}


def name_of(text: str) -> Name:
    """x1 is x₁, beta0 is β₀, and V_max has a subscript. Any other name is a word, exactly as it was written."""
    if match := re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([^\W_]+))?", text):
        letter = _LETTERS.get(match[1], match[1])
        if letter in maths.GREEK or (len(letter) == 1 and letter.isascii()):
            if match[3]:
                return Name(letter, (word(_LETTERS.get(match[3], match[3])),))
            return Name(letter, (Number(match[2]),) if match[2] else ())
    return word(text)


def function_name(text: str) -> Math:
    return _FUNCTIONS.get(text, word(text.lower()))


def distinct_names(texts: Iterable[str]) -> dict[sp.Symbol, Name]:
    """Names that would look alike, such as x1 and x_1, stay words. So do the lesson's own S_r and S_t."""
    names = {text: name_of(text) for text in texts}
    uses = Counter([*names.values(), name_of("S_r"), name_of("S_t")])
    return {sp.Symbol(text): name if uses[name] == 1 else word(text) for text, name in names.items()}


class Notation:
    """Writes expressions. With a `row`, each of the `variables` carries it as a subscript.

    Factors follow the order of `variables`, except that those in `leading` come first. `sums` gives the order of
    the terms of particular sums, and `divisors` are the model's. `markers` has each level's label, and each
    B-spline's name.
    """

    def __init__(
        self,
        names: Mapping[sp.Symbol, Name],
        variables: Sequence[sp.Symbol] = (),
        *,
        leading: Sequence[sp.Expr] = (),
        sums: Mapping[sp.Expr, Sequence[sp.Expr]] | None = None,
        row_first: bool = False,
        divisors: Sequence[sp.Rational] = (),
        markers: Mapping[sp.Expr, Name] | None = None,
    ) -> None:
        self._names, self._sums, self._row_first, self._divisors = names, sums or {}, row_first, divisors
        self._variables = {variable: place for place, variable in enumerate(variables)}
        self._leading = {factor: place - len(leading) for place, factor in enumerate(leading)}
        self._parts, self.markers = cache(self._split), markers or {}
        self._stand_ins: Mapping[sp.Symbol, Math] = {}

    def naming(self, names: Mapping[sp.Symbol, Math]) -> "Notation":
        """The same, with these symbols written so."""
        other = copy(self)
        other._parts, other._stand_ins = cache(other._split), names
        return other

    def including(
        self,
        names: Mapping[sp.Symbol, Name],
        variables: Sequence[sp.Symbol] = (),
        *,
        leading: Sequence[sp.Expr] = (),
        sums: Mapping[sp.Expr, Sequence[sp.Expr]] | None = None,
    ) -> "Notation":
        """The same, with more names, variables and ordered sums, and with other factors in the lead."""
        return Notation(
            {**self._names, **names},
            [*self._variables, *variables],
            leading=leading,
            sums={**self._sums, **(sums or {})},
            row_first=self._row_first,
            divisors=self._divisors,
            markers=self.markers,
        )

    def __call__(self, expression: sp.Expr, row: Math | None = None) -> Math:
        return added(self.terms(expression, row))

    def terms(self, expression: sp.Expr, row: Math | None = None) -> list[Signed]:
        if expression == 0:
            return []
        if not expression.is_Add:
            return [self.term(expression, row)]
        ordered = list(self._sums.get(expression) or expression.as_ordered_terms())
        if ordered[0].could_extract_minus_sign() and len(ordered) == 2 and expression not in self._sums:
            ordered.reverse()
        return [self.term(part, row) for part in ordered]

    def term(self, expression: sp.Expr, row: Math | None = None, multiplier: Math = maths.ONE) -> Signed:
        """multiplier · expression, with its sign apart."""
        negative, number, top, bottom = self._parts(expression, row)
        above = maths.grouped(times(number, multiplier, *top)) if not bottom else times(number, multiplier, *top)
        return negative, Ratio(above, times(*bottom)) if bottom else above

    def valued(self, term: sp.Expr, value: Fraction, figures: int = numbers.FIGURES) -> Signed:
        """A term with a number for its coefficient."""
        negative, size = self.term(term, None, numbers.decimal(abs(value), figures))
        return negative != (value < 0), size

    def total(self, summand: sp.Expr, row: Math, count: Math, multiplier: Math = maths.ONE) -> Signed:
        """multiplier · Σ summand, with any number outside the sum, and n for Σ1."""
        number, rest = summand.as_coeff_Mul()
        negative, size = self.term(number)
        if number == 0:
            return False, maths.ZERO
        if rest == 1 and row != NO_ROW:
            return negative, times(size, count, multiplier)
        return negative, times(size, multiplier, maths.Total(self.term(rest, row)[1]))

    def name(self, symbol: sp.Symbol) -> Name:
        return self._names.get(symbol) or name_of(symbol.name)

    def subscripted(self, name: Name, row: Math | None) -> Name:
        if row is None or row == NO_ROW:
            return name
        return replace(name, sub=(row, *name.sub) if self._row_first else (*name.sub, row))

    def _split(self, expression: sp.Expr, row: Math | None) -> tuple[bool, Math, list[Math], list[Math]]:
        number, rest = expression.as_coeff_Mul()
        size, top, bottom = abs(number), list[Math](), list[Math]()
        if rest != 1 and (divisor := divisor_of(size, self._divisors)):
            size *= divisor
            bottom.append(self(divisor))
        written = numbers.exact(Fraction(size)) if is_decimal(size) else None
        if written is None and max(size.p, size.q) >= 10**20:
            written = numbers.decimal(Fraction(size), 20)
        if written is None and size.q > 1:
            bottom.append(Number(str(size.q)))
        for factor in sorted(sp.Mul.make_args(rest) if rest != 1 else (), key=self._place):
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                bottom.append(self._power(factor.base, -factor.exp, row))
            else:
                top.append(self._factor(factor, row))
        return bool(number < 0), written or Number(str(size.p)), top, bottom

    def _place(self, factor: sp.Expr) -> tuple[int, bool, int, str]:
        base = factor.base if factor.is_Pow and factor.exp.is_number else factor
        places = [self._variables[symbol] for symbol in base.free_symbols if symbol in self._variables]
        if not places:
            return -len(self._leading) - 1, not base.is_number, 0, str(base)
        plain = base.is_Symbol or base.is_Indexed
        return self._leading.get(base, 0), not plain, min(places), str(base).replace("sin", "a")  # sin before cos

    def _power(self, base: sp.Expr, exponent: sp.Expr, row: Math | None) -> Math:
        written = self(base, row)
        if exponent == 1:
            return written
        if exponent == sp.S.Half:
            return maths.Root(written)
        if isinstance(base, AppliedUndef):  # f²(x) could be read as f(f(x)).
            return maths.Power(written, self(exponent, row))
        if isinstance(written, Call) and exponent.is_Integer:
            return Call(raised(written.function, self(exponent)), written.argument)
        return raised(written, self(exponent, row))

    def _factor(self, node: sp.Basic, row: Math | None) -> Math:
        if node.is_Indexed:
            name = replace(self._names[node.base.label], sub=tuple(map(self, node.indices)))
            return self.subscripted(name, row if node.base.label in self._variables else None)
        if node in self._stand_ins:
            return self._stand_ins[node]
        if node.is_Symbol:
            return self.subscripted(self.name(node), row if node in self._variables else None)
        if isinstance(node, AppliedUndef):
            return Call(self.name(sp.Symbol(node.name)), joined(",", (self(each, row) for each in node.args)))
        if isinstance(node, BSpline):
            return Call(self.markers[node], self(node.args[1], row))
        if isinstance(node, Level) and (label := self.markers.get(node)):
            level = Number(label.text) if re.fullmatch("[0-9]+", label.text) else label
            return Fenced(maths.equal(self(node.args[0], row), level), "[]")
        if node.is_NumberSymbol:
            return Name("π") if node == sp.pi else Call(word("exp"), maths.ONE)
        if node.is_Add:
            return self(node, row)
        if node.is_Pow:
            return self._power(node.base, node.exp, row)
        if node.is_Relational:
            return joined(RELATIONS.get(node.rel_op, node.rel_op), (self(side, row) for side in node.args))
        kind = type(node).__name__
        if kind in ("And", "Or"):
            return joined("∧" if kind == "And" else "∨", (Fenced(self._factor(part, row)) for part in node.args))
        if kind == "Abs":
            return Fenced(self(node.args[0], row), "||")
        if kind == "Piecewise":
            written = self(node.args[-1].expr, row)
            for branch, condition in reversed(node.args[:-1]):
                written = Call(word("where"), joined(",", (self._factor(condition, row), self(branch, row), written)))
            return written
        if kind == "voigt_slope":
            *own, by_x, by_gamma = node.args
            name = Name("voigt", (Name("x"),) * int(by_x) + (Name("γ"),) * int(by_gamma), "word")
            return Call(name, joined(",", (self(each, row) for each in own)))
        arguments = node.args[:1] if kind == "Heaviside" else node.args
        if kind in ("Min", "Max"):
            arguments = sorted(arguments, key=lambda each: each.is_number)
        return Call(function_name(kind), joined(",", (self(each, row) for each in arguments)))

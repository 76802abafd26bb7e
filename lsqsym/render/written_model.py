"""A model's text as mathematics. It never passes through SymPy, which would sort its sums and open its brackets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction

import sympy as sp
from lark import Token

from lsqsym.lesson import numbers
from lsqsym.lesson.maths import (
    Call,
    Chain,
    Fenced,
    Glyph,
    Math,
    Name,
    Product,
    Ratio,
    Root,
    Signed,
    added,
    equal,
    grouped,
    joined,
    raised,
    times,
    word,
)
from lsqsym.lesson.notation import RELATIONS, distinct_names, function_name
from lsqsym.model import Model, syntax
from lsqsym.model.syntax import Node, node_children

_SLASH = Glyph("/")


def as_written(model: Model, values: Mapping[str, Signed] | None = None) -> Math:
    """With `values` in the place of those names."""
    assert model.written is not None
    sides = syntax.sides_of(model.written)
    names = {str(syntax.name_of(token)) for side in sides for token in syntax.name_tokens(side)}
    return equal(*map(_Writer(distinct_names(names), values or {}), sides))


@dataclass(frozen=True)
class _Writer:
    names: Mapping[sp.Symbol, Name]
    values: Mapping[str, Signed]
    is_small: bool = False  # Inside a fraction or an exponent, another stacked fraction would be too small to read.

    def __call__(self, node: Node) -> Math:
        return _with_sign(*self._signed(node))

    def _signed(self, node: Node) -> Signed:
        """A sign moves outwards to its sum, so that x - c is never written x - -2."""
        if isinstance(node, Token):
            return self._token(node)
        if node.data == "sum":
            return self._sum(node)
        if node.data == "product":
            return self._product(node)
        writers: dict[str, Callable[..., Math]] = {
            "raised": self._raised,
            "call": self._call,
            "indexed": self._indexed,
            "comparison": lambda *parts: Fenced(self._comparison(*parts)),
        }
        return False, writers[node.data](*node.children)

    def _token(self, token: Token) -> Signed:
        if token.type == "NUMBER":
            return False, _number(token)
        if (name := syntax.name_of(token)) is None:
            return False, Name("π")
        return self.values.get(name) or (False, self.names[sp.Symbol(name)])

    def _sum(self, node: Node) -> Signed:
        terms = []
        for sign, product in syntax.summands_of(node):
            negative, size = self._signed(product)
            terms.append((negative != (sign < 0), size))
        return terms[0] if len(terms) == 1 else (False, added((negative, grouped(size)) for negative, size in terms))

    def _product(self, node: Node) -> Signed:
        """One fraction runs to the last divisor, and any factors after that stand beside it."""
        factors = syntax.factors_of(node)
        divisors = [place for place, factor in enumerate(factors) if factor.operator == "DIVIDE"]
        end = max(divisors, default=-1) + 1
        is_negative = False
        top, bottom, beside = list[Math](), list[Math](), list[Math]()
        for place, (_, sign, factor) in enumerate(factors):
            negative, size = (self._small if place < end else self)._signed(factor)
            is_negative ^= negative != (sign < 0)
            if _is_slashed(size) and len(factors) > 1:
                size = Fenced(size)
            if place >= end:
                beside.append(size)
            elif place in divisors:
                bottom.append(size)
            else:
                top.append(size)
        if not bottom:
            return is_negative, times(*beside)
        if not self.is_small:
            return is_negative, times(Ratio(times(*top), times(*bottom)), *beside)
        slashed = _slashed(times(*top), times(*bottom))
        return is_negative, times(Fenced(slashed), *beside) if beside else slashed

    @property
    def _small(self) -> "_Writer":
        return replace(self, is_small=True)

    def _raised(self, base: Node, exponent: Node) -> Math:
        mark, *rest = node_children(exponent)
        if rest:
            signs, power = rest
            negative, size = self._small._signed(power)
            written = _with_sign(negative != (syntax.sign_of(signs) < 0), size)
        else:  # A superscript.
            written = _number(str(mark))
        return raised(self(base), written)

    def _call(self, name: Node, *arguments: Node) -> Math:
        inner = joined(",", map(self._argument, arguments))
        if name == "sqrt":
            return Root(inner)
        return Fenced(inner, "||") if name == "abs" else Call(function_name(str(name)), inner)

    def _argument(self, node: Node) -> Math:
        return self._comparison(*node_children(node)) if syntax.is_rule(node, "comparison") else self(node)

    def _indexed(self, unknown: Node, category: Node) -> Math:
        """The category is a subscript."""
        name = self.names[sp.Symbol(syntax.name_of(unknown))]
        return replace(name, sub=(*name.sub, word(str(syntax.name_of(category)))))

    def _comparison(self, *parts: Node) -> Math:
        marks = ["", *(RELATIONS.get(str(mark), str(mark)) for mark in parts[1::2])]
        return Chain(tuple(zip(marks, map(self, parts[::2]), strict=True)))


def _number(text: str) -> Math:
    """With all of its figures, so that 1000 stays as it is, and 3e8 keeps its power of ten."""
    plain = text.translate(syntax.DIGITS).lower()
    return numbers.decimal(Fraction(plain), len(plain.partition("e")[0]))


def _slashed(top: Math, bottom: Math) -> Math:
    return Product((grouped(top), _SLASH, Fenced(bottom) if isinstance(bottom, Chain | Product) else bottom))


def _is_slashed(node: Math) -> bool:
    return isinstance(node, Product) and _SLASH in node.factors


def _with_sign(negative: bool, size: Math) -> Math:
    return added([(True, grouped(size))]) if negative else size

"""Spells expressions as source code. A target supplies the words; the grammar of arithmetic is shared."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, ClassVar

import sympy as sp

from lsqsym.algebra.names import ascii_name, label
from lsqsym.algebra.polynomials import powers_of
from lsqsym.codegen.special import lacking, target_has
from lsqsym.model.markers import BSpline, Level, knots_of, split
from lsqsym.model.piecewise import in_branches
from lsqsym.model.special import special_name
from lsqsym.naming import Names


class Printer(ABC):
    """`plain` is ordinary floating point. `wide` is exact on atoms to about twice that precision."""

    # A function's name, by the name of its SymPy class, where the two differ.
    functions: ClassVar[Mapping[str, str]]
    # Its target's name, which says what special functions it has, and what a refusal calls the language.
    target: ClassVar[str]
    language: ClassVar[str]

    def __init__(self, arguments: Iterable[str], reserved: Iterable[str]) -> None:
        self._reserved = frozenset(reserved)
        self.names = Names(self._reserved)
        self._identifiers: dict[sp.Expr, str] = {}
        self.knots: Mapping[sp.Expr, str] = {}  # As the plan names them.
        # Names that need no respelling choose first.
        for name in sorted(arguments, key=lambda each: self.spell(each) != each):
            self.name(sp.Symbol(name))

    def spell(self, name: str) -> str:
        return ascii_name(name)

    def name(self, value: sp.Expr | str) -> str:
        """The identifier of an argument, a factor, or a product of factors."""
        value = sp.Symbol(value) if isinstance(value, str) else value
        if value not in self._identifiers:
            wanted = "one" if value == 1 else self.spell(value.name) if value.is_Symbol else label(value)
            self._identifiers[value] = self.identifier(wanted)
        return self._identifiers[value]

    def identifier(self, wanted: str) -> str:
        """A new one, as near to this as is free."""
        return self.names.new(f"{wanted}_" if wanted in self._reserved else wanted)

    def respelled(self, names: Iterable[str]) -> list[str]:
        """The names that a reader of the code meets under another identifier."""
        return [name for name in names if self.name(name) != name]

    def alias(self, symbol: sp.Symbol, identifier: str) -> None:
        """Let one more symbol stand for an identifier that is already in use."""
        self._identifiers[symbol] = identifier

    def symbol(self, text: str) -> sp.Symbol:
        """One that is spelled so. Unlike a Dummy, it sorts the same in every run."""
        symbol = sp.Symbol(f"`{text}`")
        self.alias(symbol, text)
        return symbol

    @abstractmethod
    def call(self, function: str, *arguments: str) -> str: ...

    @abstractmethod
    def power(self, base: sp.Expr, exponent: sp.Expr) -> str: ...

    @abstractmethod
    def choose(self, condition: str, then: str, otherwise: str) -> str: ...

    @abstractmethod
    def wide_number(self, number: sp.Rational) -> str: ...

    @abstractmethod
    def widen(self, plain: str) -> str: ...

    @abstractmethod
    def wide_operation(self, operator: str, left: str, right: str) -> str: ...

    def number(self, value: sp.Expr) -> str:
        return repr(float(value))

    def bspline(self, member: sp.Expr) -> str:
        j, argument = member.args[:2]
        return f"bspline({self.plain(argument)}, {self.knots[split(member).family]}, {j})"

    def knot(self, value: sp.Rational) -> str:
        return self.number(value)

    def knot_tables(self) -> dict[str, list[str]]:
        return {name: [*map(self.knot, knots_of(each))] for each, name in self.knots.items()}

    def cubics(self, argument: sp.Expr, table: str, breaks: Sequence[Any], pieces: Sequence[Sequence[Any]]) -> str:
        """A spline's value from the polynomials of its pieces, which a template lists under the name `table`."""
        return f"piecewise_cubic({self.plain(argument)}, {table})"

    def flushed(self, value: sp.Expr) -> sp.Expr:
        """Zero for a value too small for the language to hold."""
        return value

    def plain(self, node: sp.Basic) -> str:
        if node.is_Symbol:
            return self.name(node)
        if isinstance(node, sp.Indexed):
            return f"{node.base.name}[{node.indices[0]}]"
        if isinstance(node, BSpline):
            return self.bspline(node)
        if isinstance(node, Level):
            return self.plain(in_branches(node))
        if node is sp.zoo or node is sp.I:  # From a branch of log(where(c, x, 0)), or the slope of (-3)^k.
            return self.number(sp.nan)
        if node.is_Number or node.is_NumberSymbol:
            return self.number(node)
        if _is_inexact_call(node):
            return f"({self.number(node)})" if float(node) < 0 else self.number(node)
        if node.is_Add:
            rest = node.as_ordered_terms()
            first = next((part for part in rest if not _negative(part)), rest[0])
            rest.remove(first)
            signed = (
                f"- {self.operand(-part, sp.Add)}" if _negative(part) else f"+ {self.plain(part)}" for part in rest
            )
            return " ".join([self.plain(first), *signed])
        if node.is_Mul or (node.is_Pow and _negative(node.exp)):
            return self._quotient(node)
        if node.is_Pow:
            return self.call("sqrt", self.plain(node.base)) if node.exp == sp.S.Half else self.power(*node.args)
        if node.is_Relational:
            return f"{self.plain(node.lhs)} {node.rel_op} {self.plain(node.rhs)}"
        if isinstance(node, sp.And | sp.Or):
            return (" & " if isinstance(node, sp.And) else " | ").join(f"({self.plain(part)})" for part in node.args)
        if isinstance(node, sp.Piecewise):
            text = self.plain(node.args[-1].expr) if node.args[-1].cond is sp.true else self.number(sp.nan)
            for branch, condition in reversed([pair for pair in node.args if pair.cond is not sp.true]):
                text = self.choose(self.plain(condition), self.plain(branch), text)
            return text
        if function := special_name(node):
            if not target_has(self.target, function):
                raise lacking(self.language, function)
            return self.special(node)
        return self._function(node)

    def special(self, call: sp.Expr) -> str:
        """A special function that the target has."""
        return self._function(call)

    def _function(self, node: sp.Expr) -> str:
        kind, arguments = type(node).__name__, [self.plain(part) for part in node.args]
        if kind == "cot":
            return self.power(sp.tan(node.args[0], evaluate=False), sp.S.NegativeOne)
        if kind in ("re", "im"):  # SymPy allows for complex values; ours are real.
            return f"({arguments[0]})" if kind == "re" else self.number(sp.S.Zero)
        function = self.functions.get(kind, kind)
        if kind in ("Min", "Max"):
            return reduce(lambda left, right: self.call(function, left, right), arguments)
        return self.call(function, *arguments)

    def _quotient(self, node: sp.Expr) -> str:
        number, rest = node.as_coeff_Mul()
        above, below = [], []
        for factor in rest.as_ordered_factors():
            if factor.is_Pow and _negative(factor.exp):
                below.append(self.operand(factor.base ** (-factor.exp), sp.Add, sp.Mul))
            else:
                above.append(self.operand(factor, sp.Add))
        if number.is_Rational and number.q > 1 and abs(number.p) < 10 and number.q < 2**24:
            number, below = sp.Integer(number.p), [self.number(sp.Integer(number.q)), *below]
        if abs(number) != 1 or not above:
            above.insert(0, self.number(abs(number)))
        return ("-" if number < 0 else "") + " / ".join([" * ".join(above), *below])

    def operand(self, node: sp.Expr, *looser: type) -> str:
        return f"({self.plain(node)})" if isinstance(node, looser) else self.plain(node)

    def wide(self, node: sp.Expr) -> str:
        if node.is_Add:
            return reduce(
                lambda left, right: self.wide_operation("+", left, right), map(self.wide, node.as_ordered_terms())
            )
        number, powers = powers_of(node)
        parts = [self.wide_number(number)] if number != 1 or not powers else []
        for factor, times in powers.items():
            parts += [self.wide(factor) if factor.is_Add else self.widen(self.plain(factor))] * times
        return reduce(lambda left, right: self.wide_operation("*", left, right), parts)


def _is_inexact_call(node: sp.Basic) -> bool:
    """A constant such as tan(pi/7), which would magnify the rounding of its argument if it were computed."""
    if special_name(node):  # Not every target could compute it.
        return bool(node.is_number)
    return (
        isinstance(node, sp.Function) and node.is_number and not (node.args[0].is_Integer and abs(node.args[0]) < 2**24)
    )


def _negative(value: sp.Expr) -> bool:
    return bool(value.as_coeff_Mul()[0] < 0)

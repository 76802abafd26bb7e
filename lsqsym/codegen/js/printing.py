"""The spelling of JavaScript. Its wide numbers are a BigInt and a power of two."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import sympy as sp

from lsqsym.codegen.printing import Printer

_LANGUAGE = """arguments await break case catch class const continue debugger default delete do else enum eval export
    extends false finally for function if implements import in instanceof interface let new null package private
    protected public return static super switch this throw true try typeof undefined var void while with yield
    Array Date Infinity Math NaN Number Object TypeError"""
# The names that generated code uses beside the user's own.
_OWN = """weights weight ridge constants origin norms row rows start end factors inputs plus minus times over ZERO ONE
    scalar options found variables trial sums multipliers parts termNorms rounding checkedOptions finiteConstant rowsOf
    measureParts restrict restrictExactly freeTerms checkedRidge fitRows fitExactly resultOf spreadIn spreadOf
    stride predict levelNumber elapsed numeric bspline piecewiseCubic"""


class JsPrinter(Printer):
    target = "js"
    language = "JavaScript"
    functions: ClassVar = {"Abs": "abs", "Min": "min", "Max": "max"}
    reserved: ClassVar = frozenset([*_LANGUAGE.split(), *_OWN.split()])

    def __init__(self, arguments: Iterable[str]) -> None:
        super().__init__(arguments, self.reserved)

    def number(self, value: sp.Expr) -> str:
        if value in (sp.pi, sp.E):
            return f"Math.{str(value).upper()}"
        return super().number(value).removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")

    def plain(self, node: sp.Basic) -> str:
        if isinstance(node, sp.And | sp.Or):
            return (" && " if isinstance(node, sp.And) else " || ").join(f"({self.plain(part)})" for part in node.args)
        if isinstance(node, sp.Eq | sp.Ne):
            return f"{self.plain(node.lhs)} {node.rel_op}= {self.plain(node.rhs)}"
        return super().plain(node)

    def call(self, function: str, *arguments: str) -> str:
        if function == "PivotRoot":
            return self.call("sqrt", self.call("abs", *arguments))
        if function != "Heaviside":
            return f"Math.{function}({', '.join(arguments)})"
        value, at_zero = arguments
        if at_zero == "1":
            return self.choose(f"{value} >= 0", "1", "0")
        return self.choose(f"{value} === 0", at_zero, self.choose(f"{value} > 0", "1", "0"))

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        # Not **, which is a syntax error after a minus sign.
        return self.call("pow", self.plain(base), self.plain(exponent))

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        return f"({condition} ? {then} : {otherwise})"

    def cubics(self, argument: sp.Expr, table: str, breaks: Sequence[Any], pieces: Sequence[Sequence[Any]]) -> str:
        return f"piecewiseCubic({self.plain(argument)}, {table})"

    def wide_number(self, number: sp.Rational) -> str:
        if not number.is_Integer:
            return f"over({self.wide_number(sp.Integer(number.p))}, {self.wide_number(sp.Integer(number.q))})"
        if number in (0, 1):
            return "ONE" if number else "ZERO"
        return f"scalar({number})" if abs(number) < 2**53 else f"[{number}n, 0]"

    def widen(self, plain: str) -> str:
        return f"scalar({plain})"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"{'plus' if operator == '+' else 'times'}({left}, {right})"


class ScalarPrinter(JsPrinter):
    """For polynomials whose symbols hold wide numbers already."""

    def plain(self, node: sp.Basic) -> str:
        return self.name(node) if node.is_Symbol else self.wide(node.doit())  # It takes x·x only as a power.

    def widen(self, plain: str) -> str:
        return plain

"""SymPy expressions → the model language."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from lsqsym.model.syntax import quoted


class Verbatim(sp.Symbol):  # type: ignore[misc]
    """Its name is model text already, such as K[g]."""


class _ModelPrinter(StrPrinter):  # type: ignore[misc]
    def __init__(self, divisors: Sequence[sp.Rational]) -> None:
        super().__init__()
        self._divisors = divisors

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return quoted(symbol.name)

    def _print_Verbatim(self, symbol: Verbatim) -> str:
        return str(symbol.name)

    def _print_Rational(self, number: sp.Rational) -> str:
        return str(Decimal(number.p) / number.q).lower() if is_decimal(number) else str(super()._print_Rational(number))

    def _as_ordered_terms(self, total: sp.Add, order: str | None = None) -> list[sp.Expr]:
        """x - c, not -c + x."""
        terms = list(total.as_ordered_terms())
        swapped = len(terms) == 2 and terms[0].is_Mul and terms[0].args[0] == -1 and not terms[1].is_number
        return terms[::-1] if swapped and not terms[1].could_extract_minus_sign() else terms

    def _print_Mul(self, product: sp.Mul) -> str:
        number, rest = product.as_coeff_Mul()
        if divisor := divisor_of(number, self._divisors):
            above = number * divisor * rest
            return f"{f'({self._print(above)})' if above.is_Add else self._print(above)}/{self._print(divisor)}"
        if is_decimal(number) and number.p not in (1, -1):
            return f"{self._print(number)}*{self.parenthesize(rest, PRECEDENCE['Mul'], strict=True)}"
        return str(super()._print_Mul(product))

    def _print_Pow(self, power: sp.Pow, rational: bool = False) -> str:
        if power.exp in (sp.S.Half, -sp.S.Half, -1):
            return str(super()._print_Pow(power))
        return "^".join(self.parenthesize(part, PRECEDENCE["Pow"]) for part in power.args)

    def _print_BSpline(self, member: sp.Expr) -> str:
        return f"B{member.args[0]}({self._print(member.args[1])})"

    def _print_Spline(self, family: sp.Expr) -> str:
        given = self.stringify(family.args[1:], ", ")
        return f"spline({self._print(family.args[0])}, {given if len(family.args) == 2 else f'[{given}]'})"

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"

    def _print_cot(self, call: sp.Expr) -> str:
        return f"(1/tan({self._print(call.args[0])}))"

    def _print_Heaviside(self, call: sp.Expr) -> str:
        return f"step({self._print(call.args[0])})"

    def _print_Abs(self, call: sp.Expr) -> str:
        return f"{type(call).__name__.lower()}({self.stringify(call.args, ', ')})"

    _print_Min = _print_Max = _print_Abs

    def _print_Relational(self, relation: sp.Rel) -> str:
        return f"{self._print(relation.lhs)} {relation.rel_op} {self._print(relation.rhs)}"

    def _print_Piecewise(self, call: sp.Piecewise) -> str:
        text = self._print(call.args[-1].expr)
        for branch, condition in reversed(call.args[:-1]):
            text = self._where(condition, self._print(branch), text)
        return str(text)

    def _where(self, condition: sp.Basic, then: str, otherwise: str) -> str:
        if not isinstance(condition, sp.And | sp.Or):
            return f"where({self._print(condition)}, {then}, {otherwise})"
        first, rest = condition.args[0], condition.func(*condition.args[1:])
        inner = self._where(rest, then, otherwise)
        return (
            self._where(first, inner, otherwise) if isinstance(condition, sp.And) else self._where(first, then, inner)
        )


def is_decimal(number: sp.Expr) -> bool:
    """Whether a person would write this number with a decimal point: 9.81 and 273.15, but not 1/2 or 1/3."""
    if not number.is_Rational or number.q == 1 or abs(number.p) >= 10**20:
        return False
    return bool(pow(10, 400, number.q) == 0 and (number.q % 5 == 0 or abs(number.p) > 9))


def divisor_of(number: sp.Expr, divisors: Sequence[sp.Rational]) -> sp.Rational | None:
    """The decimal, of those that a model divides by, that made this fraction: 8/1461 was written as 2/365.25."""
    return None if number.is_Integer else next((each for each in divisors if (number * each).is_Integer), None)


def to_text(expression: sp.Expr, divisors: Sequence[sp.Rational] = ()) -> str:
    return str(_ModelPrinter(divisors).doprint(expression))


def sum_text(terms: Iterable[tuple[str, sp.Expr]], divisors: Sequence[sp.Rational] = ()) -> str:
    """Σ multiplier·term in the given order. A multiplier is a name, a number, or "" for none."""
    text = ""
    for multiplier, term in terms:
        negative = not term.is_Add and term.could_extract_minus_sign()
        body = to_text(-term if negative else term, divisors)
        negative ^= multiplier.startswith("-")
        multiplier = multiplier.removeprefix("-")
        if term.is_Add and (multiplier or negative):
            body = f"({body})"
        if multiplier[:1].isalpha() and body.isdecimal() and body != "1":
            body = f"{body}*{multiplier}"
        elif multiplier:
            body = multiplier + (body[1:] if body == "1" or body.startswith("1/") else f"*{body}")
        text += (" - " if negative else " + ") + body
    return (text[3:] if text.startswith(" + ") else f"-{text[3:]}") if text else "0"

"""The spelling of C99, in floats or in doubles."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
import sympy as sp

from lsqsym.codegen.printing import Printer
from lsqsym.errors import LsqError
from lsqsym.model.markers import size_of, split

REALS: dict[str, type[np.floating[Any]]] = {"double": np.float64, "float": np.float32}

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
    const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq"""
_MATHS = """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp log log2 log10 sqrt pow fabs floor hypot
    y0 y1 yn j0 j1 jn gamma lgamma tgamma erf erfc atan2 cbrt ceil round trunc rint exp2 expm1 log1p logb fma fmax fmin
    fmod fdim modf remainder nan finite"""
_LIBRARY = """I errno linux unix i386 complex imaginary noreturn stdin stdout stderr near far main isfinite isnan
    math_errhandling uint64_t abs div rand random time clock index signal system read write exit free remove printf
    memcpy memset"""
_LOCALS = "state result weight origin factors columns errors single status total cause point k"
_RESERVED = {*f"{_KEYWORDS} {_MATHS} {_LIBRARY} {_LOCALS}".split(), *(f"{name}f" for name in _MATHS.split())}
_WIDE = {"+": "plus", "-": "minus", "*": "times", "/": "over"}
_OWN = ("heaviside", "maximum", "minimum", "wide_log", "within_turn")
_LOG_BASES = {"log": sp.E, "log2": 2, "log10": 10}


def _checked_prefix(name: str) -> str:
    if not re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 32:
        raise LsqError(f"The name {name!r} cannot begin names in C. Use up to 32 letters and digits, as in ntc_10k.")
    return name


def function_name(wanted: str) -> str:
    """A function cannot share its name with one of the C library's."""
    return f"{wanted}_fit" if wanted in _RESERVED else wanted


class CPrinter(Printer):
    """A wide number is a struct of three plain ones. Our own functions carry the prefix."""

    target = "c"
    language = "C"
    functions: ClassVar = {"Abs": "abs", "Min": "minimum", "Max": "maximum", "Heaviside": "heaviside"}
    reserved: ClassVar = _RESERVED

    def __init__(self, arguments: Iterable[str], prefix: str | None, precision: str) -> None:
        if precision not in REALS:
            raise LsqError(f"There is no precision {precision}. Choose double or float.")
        self.prefix = "fit" if prefix is None else _checked_prefix(prefix)
        self.real, self.is_float = precision, precision == "float"
        self.suffix, self.limits = ("f", "FLT") if self.is_float else ("", "DBL")
        self._kind = REALS[precision]
        super().__init__(arguments, self.reserved)

    def name(self, value: sp.Expr | str) -> str:
        name = super().name(value)
        # Device headers define macros such as ADC and B0.
        risky = (name.isupper() and len(name) > 1) or name.startswith(f"{self.prefix}_")
        return f"{name}_" if risky and not name.endswith("_") else name

    def parameters(self, names: Iterable[str], *before: str) -> str:
        return ", ".join([*before, *(f"{self.real} {name}" for name in names)]) or "void"

    def rounded(self, value: sp.Expr) -> float:
        with np.errstate(all="ignore"):
            return float(self._kind(float(value)))

    def flushed(self, value: sp.Expr) -> sp.Expr:
        """Zero for a value too small to hold."""
        return value if abs(self.rounded(value)) >= np.finfo(self._kind).tiny else sp.S.Zero

    def number(self, value: sp.Expr) -> str:
        if value in (sp.nan, sp.oo):
            macro = "NAN" if value is sp.nan else "INFINITY"
            return macro if self.is_float else f"(double){macro}"
        rounded = self.rounded(value)
        if value != 0 and not np.finfo(self._kind).tiny <= abs(rounded) < np.inf:
            raise LsqError(f"The number {sp.N(value, 3)} is outside the range of a {self.real}. Use other units.")
        return f"{self._kind(rounded)!s}{self.suffix}"

    def call(self, function: str, *arguments: str) -> str:
        if function in _OWN:
            name = f"{self.prefix}_{function}"
        else:
            name = ("fabs" if function == "abs" else function) + self.suffix
        return f"{name}({', '.join(arguments)})"

    def power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        if base.is_Symbol and exponent in (2, 3):
            return f"({' * '.join([self.plain(base)] * int(exponent))})"
        return self.call("pow", self.plain(base), self.plain(exponent))

    def choose(self, condition: str, then: str, otherwise: str) -> str:
        return f"({condition} ? {then} : {otherwise})"

    def bspline(self, member: sp.Expr) -> str:
        (j, argument), family = member.args[:2], split(member).family
        return f"{self.prefix}_bspline({self.plain(argument)}, {self.knots[family]}, {size_of(family)}, {j})"

    def cubics(self, argument: sp.Expr, table: str, breaks: Sequence[Any], pieces: Sequence[Sequence[Any]]) -> str:
        return f"{self.prefix}_piecewise_cubic({self.plain(argument)}, {self.prefix}_{table.lower()}, {len(pieces)})"

    def parts(self, number: sp.Rational) -> list[str]:
        """The three plain numbers of a wide one."""
        parts = [self.number(number)]
        for _ in range(2):
            number -= sp.Rational(self.rounded(number))
            parts.append(self.number(self.flushed(number)))
        return parts

    def wide_number(self, number: sp.Rational) -> str:
        parts = self.parts(number)
        return f"{self.prefix}_triple({', '.join(parts)})" if float(parts[1].rstrip("f")) else self.widen(parts[0])

    def widen(self, plain: str) -> str:
        return f"{self.prefix}_widen({plain})"

    def wide_operation(self, operator: str, left: str, right: str) -> str:
        return f"{self.prefix}_{_WIDE[operator]}({left}, {right})"

    def table(self, rows: Sequence[Sequence[object]], indent: str = "    ") -> str:
        """An array's initialiser, a row to a line. Exact numbers become wide ones."""

        def entry(value: object) -> str:
            return f"{{{', '.join(self.parts(value))}}}" if isinstance(value, sp.Rational) else str(value)

        return f"\n{indent}".join(["{", *(f"    {{{', '.join(map(entry, row))}}}," for row in rows), "}"])


class FittingPrinter(CPrinter):
    """In floats, quotients, logarithms and the angles of waves are wide too.

    Rounded, log(R) would leave a thermistor's cubic term no digits, and w*t would lose the phase of a long record.
    """

    def __init__(self, arguments: Iterable[str], prefix: str | None, precision: str) -> None:
        super().__init__(arguments, prefix, precision)
        self._held: Mapping[sp.Basic, str] = {}

    def holding(self, values: Mapping[sp.Basic, str]) -> Self:
        """A printer for a place where the code already holds these values."""
        printer = copy(self)
        printer._held = values
        return printer

    def is_wide(self, node: sp.Expr) -> bool:
        joins = node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer) or type(node).__name__ in _LOG_BASES
        return self.is_float and bool(node.is_number or node.is_Symbol or (joins and all(map(self.is_wide, node.args))))

    def has_wide_angle(self, node: sp.Basic) -> bool:
        return isinstance(node, sp.sin | sp.cos) and not node.args[0].is_Symbol and self.is_wide(node.args[0])

    def plain(self, node: sp.Basic) -> str:
        if node in self._held:
            return self._held[node]
        if self.has_wide_angle(node):
            return self.call(type(node).__name__, self.call("within_turn", self.wide(node.args[0])))
        return super().plain(node)

    def wide(self, node: sp.Expr) -> str:
        if node.is_Add or node.is_Symbol or node.is_Rational or not self.is_wide(node):
            return super().wide(node)
        if node.is_number:
            return self.wide_number(sp.Rational(node.evalf(30)))
        if node.is_Pow and node.exp < 0:
            return self.wide_operation("/", self.wide(sp.S.One), self.wide(node.base**-node.exp))
        if node.is_Pow:
            parts = [self.wide(node.base)] * int(node.exp)
        elif node.is_Mul:
            number, rest = node.as_independent(*node.free_symbols, as_Add=False)
            parts = [self.wide(factor) for factor in (number, *sp.Mul.make_args(rest)) if factor != 1]
        else:
            scale = 1 / sp.log(_LOG_BASES[type(node).__name__])
            parts = [] if scale == 1 else [self.wide(scale)]
            parts.append(self.call("wide_log", self.wide(node.args[0])))
        return reduce(lambda left, right: self.wide_operation("*", left, right), parts)

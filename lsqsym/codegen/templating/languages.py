"""The filter `code`, which spells an expression by SymPy's printer for a language."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import log2, log10
from sympy.printing.c import C99CodePrinter
from sympy.printing.codeprinter import CodePrinter, PrintMethodNotImplementedError
from sympy.printing.cxx import CXX17CodePrinter
from sympy.printing.fortran import FCodePrinter
from sympy.printing.jscode import JavascriptCodePrinter
from sympy.printing.julia import JuliaCodePrinter
from sympy.printing.numpy import JaxPrinter, NumPyPrinter
from sympy.printing.octave import OctaveCodePrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.pycode import PythonCodePrinter
from sympy.printing.rcode import RCodePrinter
from sympy.printing.rust import RustCodePrinter

from lsqsym.errors import LsqError, suggestion


class Expression:
    """All that a template can do with one is to print it.

    A SymPy object's methods would take the template out of its sandbox, since many of them evaluate text.
    """

    def __init__(self, value: sp.Expr) -> None:
        self._value = value

    def __str__(self) -> str:
        raise LsqError('An expression needs a language, as in {{ step.value | code("c") }}.')


class _RustPrinter(RustCodePrinter):  # type: ignore[misc]
    """Every number is an f64. SymPy's own casts miss some integers, and lose brackets."""

    _print_Add = CodePrinter._print_Add
    _print_Mul = CodePrinter._print_Mul

    def _print_Rational(self, number: sp.Expr, **_: Any) -> str:
        return f"{float(number)!r}_f64"

    _print_Integer = _print_Zero = _print_Float = _print_Pi = _print_Exp1 = _print_Rational

    def _print_Pow(self, power: sp.Expr) -> str:
        base = self.parenthesize(power.base, PRECEDENCE["Func"])
        if power.exp == sp.S.Half:
            return f"{base}.sqrt()"
        return f"{base}.powi({power.exp})" if power.exp.is_Integer else f"{base}.powf({self._print(power.exp)})"

    def _print_Piecewise(self, piecewise: sp.Expr) -> str:
        return f"({super()._print_Piecewise(piecewise)})"


PRINTERS: dict[str, Callable[[], CodePrinter]] = {
    "c": partial(C99CodePrinter, {"math_macros": {}}),
    "c++": partial(CXX17CodePrinter, {"math_macros": {}}),
    "fortran": partial(FCodePrinter, {"source_format": "free", "standard": 95}),
    "javascript": JavascriptCodePrinter,
    "jax": JaxPrinter,
    "julia": JuliaCodePrinter,
    "numpy": NumPyPrinter,
    "octave": OctaveCodePrinter,
    "python": PythonCodePrinter,
    "r": RCodePrinter,
    "rust": _RustPrinter,
}
# The printers list their languages' keywords, but for these.
_MORE_KEYWORDS = """begin catch classdef do elseif end endfor endif endwhile otherwise parfor persistent spmd until
    local let export quote baremodule macro using var new this typeof null undefined"""
# A variable of one of these names would hide what the printers call.
_CALLED = "abs exp log sqrt sin cos tan pow pi math numpy jax functools Math std"
KEYWORDS = frozenset({*_MORE_KEYWORDS.split(), *_CALLED.split()}).union(
    *(printer().reserved_words for printer in PRINTERS.values())
)


def code(expression: Any, language: str) -> str:
    if language not in PRINTERS:
        hint = suggestion(str(language), PRINTERS)
        raise LsqError(f"code has no language {language}.{hint} It has {', '.join(PRINTERS)}.")
    if not isinstance(expression, Expression):
        raise LsqError(f"code takes a statement's value, not {expression}.")
    value = _in_common_functions(expression._value)
    try:
        return " ".join(PRINTERS[language]().doprint(value).replace("&\n", "").split())
    except PrintMethodNotImplementedError:
        raise LsqError(f"SymPy cannot write {value} in {language}.") from None


def _in_common_functions(value: sp.Expr) -> sp.Expr:
    """Not every printer knows these functions, and some print a constant by a name that must be declared."""
    value = value.replace(log10, lambda x: sp.log(x) / sp.log(10)).replace(log2, lambda x: sp.log(x) / sp.log(2))
    value = value.replace(sp.cot, lambda x: 1 / sp.tan(x, evaluate=False))
    value = value.replace(lambda node: isinstance(node, sp.Heaviside | sp.Min | sp.Max), _as_branches)
    return value.xreplace({constant: constant.evalf(17) for constant in value.atoms(sp.NumberSymbol)})


def _as_branches(node: sp.Expr) -> sp.Expr:
    return node.rewrite(sp.Piecewise)

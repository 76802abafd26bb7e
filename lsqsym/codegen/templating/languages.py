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
from lsqsym.model.special import special_name, special_names


class Expression:
    """All that a template can do with one is to print it.

    A SymPy object's methods would take the template out of its sandbox, since many of them evaluate text.
    """

    def __init__(self, value: sp.Expr) -> None:
        self._value = value

    def __str__(self) -> str:
        raise LsqError('An expression needs a language, as in {{ step.value | code("c") }}.')

    __repr__ = __str__  # A statement, or a list of them, would print it this way.


class _OctavePrinter(OctaveCodePrinter):  # type: ignore[misc]
    def _print_Piecewise(self, piecewise: sp.Expr) -> str:
        """SymPy multiplies each branch by its condition, so one that is not taken can still give NaN."""
        *branches, (otherwise, _) = piecewise.args
        text: str = self._print(otherwise)
        for value, condition in reversed(branches):
            text = f"merge({self._print(condition)}, {self._print(value)}, {text})"
        return text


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
    "octave": _OctavePrinter,
    "python": PythonCodePrinter,
    "r": RCodePrinter,
    "rust": _RustPrinter,
}
_OTHER_NAMES = {"js": "javascript", "matlab": "octave", "cpp": "c++"}
# SymPy prints these in other languages too, but by names that are not there, or that take no arrays.
_HAVE_ERF = ("c", "c++", "fortran", "octave", "python")
_HAVE_SPECIAL = {"erf": _HAVE_ERF, "erfc": _HAVE_ERF, "besselj": ("octave",), "voigt": ()}
_LEAST_LONG = 2**31  # From here, an integer overflows in C, Fortran or JAX.

# The printers list their languages' keywords, but for these.
_MORE_KEYWORDS = """arguments begin catch classdef do elseif end endfor endif endwhile otherwise parfor persistent spmd
    until local let export quote baremodule macro using var new this typeof null undefined eval Some None Ok Err NAN
    INFINITY nargin nargout"""
# A variable of one of these names would hide what the printers call, or what a template is likely to.
_CALLED = """abs fabs exp log sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh pow pi merge math numpy
    jax functools Math std sum nnz size ones zeros numel reshape double float len"""
KEYWORDS = frozenset({*_MORE_KEYWORDS.split(), *_CALLED.split()}).union(
    *(printer().reserved_words for printer in PRINTERS.values())
)


def code(expression: Any, language: str = "") -> str:
    if language not in PRINTERS:
        hint = suggestion(_OTHER_NAMES.get(language, str(language)), PRINTERS)
        fault = f"code has no language {language}.{hint}" if language else "code needs a language."
        raise LsqError(f"{fault} It has {', '.join(PRINTERS)}.")
    if not isinstance(expression, Expression):
        raise LsqError('code takes a statement\'s value, as in {{ step.value | code("c") }}.')
    for function in special_names(expression._value):
        if language not in _HAVE_SPECIAL[function]:
            raise LsqError(f"A template cannot write {function} in {language}. Use --target numpy, which has it.")
    value = rewritten(expression._value, _common)
    try:
        lines = PRINTERS[language]().doprint(value)
    except PrintMethodNotImplementedError:
        raise LsqError(f"SymPy cannot write {value} in {language}.") from None
    return " ".join(lines.replace("&\n", "").split())  # Fortran marks a broken line with &.


def rewritten(node: sp.Basic, rewrite: Callable[[sp.Basic], sp.Basic]) -> sp.Basic:
    """Rewrite each node, from the leaves up, and keep the brackets.

    SymPy's own `replace` multiplies out 3*(x - 1700000000), which then loses its digits.
    """
    parts = [rewritten(part, rewrite) for part in node.args]
    if parts != list(node.args):
        has_brackets = (node.is_Add or node.is_Mul) and any(part.is_Add for part in parts)
        node = node.func(*parts, evaluate=False) if has_brackets else node.func(*parts)
    return rewrite(node)


def _common(node: sp.Basic) -> sp.Basic:
    """Not every printer knows these functions, and some print a constant by a name that must be declared."""
    if isinstance(node, log10 | log2):
        return sp.log(*node.args) / sp.log(10 if isinstance(node, log10) else 2)
    if isinstance(node, sp.cot):
        return 1 / sp.tan(*node.args, evaluate=False)  # Evaluated, it could turn back into cot.
    if isinstance(node, sp.Heaviside | sp.Min | sp.Max):
        return node.rewrite(sp.Piecewise)
    is_long = node.is_Rational and max(abs(node.p), node.q) >= _LEAST_LONG
    return node.evalf(17) if is_long or node.is_NumberSymbol or (special_name(node) and node.is_number) else node

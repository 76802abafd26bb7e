"""Short ASCII names for expressions, such as x2y for x²·y."""

import re
import unicodedata
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

_LONGEST = 24
_CALLS = {"Heaviside": "step", "Piecewise": "where"}
_SIGNS = str.maketrans({"+": " plus ", "-": " minus ", "/": " over ", "*": ""})


def ascii_name(text: str) -> str:
    """Letters, digits and underscores only, starting with a letter: ω is omega, and `Flow (L/min)` is Flow_L_min."""
    spelled = (
        unicodedata.name(each).split()[-1].lower() if unicodedata.name(each, "").startswith("GREEK") else each
        for each in unicodedata.normalize("NFKD", text)
        if not unicodedata.combining(each)
    )
    name = "_".join(re.findall("[A-Za-z0-9]+", "".join(spelled)))[:_LONGEST].rstrip("_")
    return name if name[:1].isalpha() else f"v{name}"


@lru_cache(maxsize=4096)
def label(expression: sp.Expr) -> str:
    """A name that recalls the expression. Different expressions may share one."""
    if expression.is_Symbol:
        return ascii_name(expression.name)
    if isinstance(expression, AppliedUndef):
        # Only its argument tells f(x - 1) from f(x + 1).
        return ascii_name(str(expression).translate(_SIGNS))
    if expression.is_Mul:
        factors = sorted((factor for factor in expression.args if not factor.is_number), key=_order)
        parts = [label(factor) for factor in factors or expression.args]
        letters = all(len(label(factor.as_base_exp()[0])) == 1 for factor in factors)
        return ("" if letters and all(len(part) <= 3 for part in parts) else "_").join(parts)
    if expression.is_Pow and expression.exp.is_Integer:
        base, times = label(expression.base), abs(expression.exp)
        raised = base if times == 1 else f"{base}{times}" if len(base) == 1 else f"{base}_pow{times}"
        return raised if expression.exp > 0 else f"inv_{raised}"
    names = "".join(sorted(ascii_name(symbol.name) for symbol in expression.free_symbols))[:_LONGEST]
    if expression.is_Add:
        kind = "poly"
    elif expression.is_Pow:
        kind = "sqrt" if expression.exp == sp.S.Half else "pow"
    else:
        kind = _CALLS.get(type(expression).__name__, type(expression).__name__.lower())
    return f"{kind}_{names}" if names else kind


def _order(factor: sp.Expr) -> tuple[bool, str]:
    base = factor.as_base_exp()[0]
    return not base.is_Symbol, label(base) if base.is_Symbol else ""

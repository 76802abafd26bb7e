"""Short ASCII names for expressions, such as x2y for x²·y. The name of a sum says what is summed, or is a number."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import count

import sympy as sp

from lsqsym.model.markers import BSpline, Level
from lsqsym.naming import Names

LONGEST_NAME = 24  # A printer cuts a longer one short, and it would then say something else.
_LARGEST_SPELLED = 999  # A larger numerator or denominator is a decimal in disguise.
_CALLS = {"Heaviside": "step", "Piecewise": "where", "Abs": "abs", "Min": "min", "Max": "max"}
_LETTER_AND_POWER = r"[{}](?:[2-9]|[1-9]\d+)?"


class _UnspeakableError(Exception):
    """No name would say just this."""


def ascii_name(text: str) -> str:
    """Letters, digits and underscores only, starting with a letter: ω is omega, and `Flow (L/min)` is Flow_L_min."""
    spelled = (
        unicodedata.name(each).split()[-1].lower() if unicodedata.name(each, "").startswith("GREEK") else each
        for each in unicodedata.normalize("NFKD", text)
        if not unicodedata.combining(each)
    )
    name = "_".join(re.findall("[A-Za-z0-9]+", "".join(spelled)))[:LONGEST_NAME].rstrip("_")
    return name if name[:1].isalpha() else f"v{name}"


@lru_cache(maxsize=4096)
def description(expression: sp.Expr, *, terse: bool = True) -> str | None:
    """A name that says what the expression is, if there is one. x²·y is x2y if `terse`, and else x_pow2_y."""
    try:
        name = _quotient(expression, terse)
    except _UnspeakableError:
        return None
    return name if name[0].isalpha() else None


def _quotient(expression: sp.Expr, terse: bool) -> str:
    number, rest = expression.as_coeff_Mul()
    if not number.is_Rational or max(abs(number.p), number.q) > _LARGEST_SPELLED:
        raise _UnspeakableError
    factors = [] if rest == 1 else sp.Mul.make_args(rest)
    divisors = [each for each in factors if each.is_Pow and each.exp.is_Number and each.exp < 0]
    above = _product(abs(number.p), [each for each in factors if each not in divisors], terse)
    below = _product(number.q, [1 / each for each in divisors], terse)
    sign = "minus_" if number < 0 else ""
    if below == "1":
        return sign + above
    return f"{sign}inv_{below}" if above == "1" else f"{sign}{above}_over_{below}"


def _product(number: int, factors: list[sp.Expr], terse: bool) -> str:
    """Calls come last, so that no factor seems to be part of an argument."""
    powers = sorted(map(_power, factors), key=lambda power: (power[0] != "pi", "_" in power[0], power[0]))
    if terse and all(len(base) == 1 for base, _ in powers):
        name = "".join(base if times == 1 else f"{base}{times}" for base, times in powers)
    else:
        name = "_".join(_raised(base, times, terse) for base, times in powers)
    return name if name and number == 1 else f"{number}{name}"


def _raised(base: str, times: int, terse: bool) -> str:
    if times == 1:
        return base
    return f"{base}{times}" if terse and len(base) == 1 else f"{base}_pow{times}"


def _power(factor: sp.Expr) -> tuple[str, int]:
    """The name of its base, and a whole exponent."""
    if not factor.is_Pow:
        return _base(factor), 1
    if factor.exp.is_Integer:
        return _base(factor.base), int(factor.exp)
    if factor.exp.is_Rational and factor.exp.q == 2:
        return f"sqrt_{_argument(factor.base)}", factor.exp.p
    raise _UnspeakableError


def _base(node: sp.Expr) -> str:
    if node.is_Symbol or node is sp.pi:
        return ascii_name(getattr(node, "name", "pi"))
    if isinstance(node, Level):
        return f"{_base(node.args[0])}_level{''.join(map(str, node.args[1:]))}"
    if isinstance(node, BSpline):
        return f"B{node.args[0]}_{_argument(node.args[1])}"
    if isinstance(node, sp.Heaviside) or (isinstance(node, sp.Function) and len(node.args) == 1):
        return f"{ascii_name(_kind(node))}_{_argument(node.args[0])}"
    raise _UnspeakableError


def _argument(node: sp.Expr) -> str:
    """A name has no brackets, so an argument holds no power that could be the call's, and no call but a lone one."""
    if isinstance(node, sp.Function):
        return _base(node)
    if node.has(sp.Function):
        raise _UnspeakableError
    terms = sorted(node.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
    name = "_plus_".join(_quotient(term, terse=True) for term in terms).replace("plus_minus_", "minus_")
    if "_pow" in name:
        raise _UnspeakableError
    return name


def _kind(call: sp.Expr) -> str:
    return _CALLS.get(type(call).__name__, type(call).__name__)


def label(expression: sp.Expr) -> str:
    """For a passing value, which the line that computes it explains. Different expressions may share one."""
    if (name := description(expression)) and len(name) <= LONGEST_NAME:
        return name
    number, rest = expression.as_coeff_Mul()
    if number != 1 and rest != 1:
        return label(rest)
    if expression.is_Add:
        return "_".join(["poly", *sorted(ascii_name(symbol.name) for symbol in expression.free_symbols)])[:LONGEST_NAME]
    return "product" if expression.is_Mul else f"{_kind(expression).lower()}_value"


class TrueNames:
    """Names formulas of some symbols. One that no name would tell from all the others gets a number."""

    def __init__(self, symbols: Iterable[str], names: Names) -> None:
        spellings = Counter(map(ascii_name, {*symbols}))
        self._names = names
        self._spellings = {*spellings}
        self._shared = {spelling for spelling, uses in spellings.items() if uses > 1}
        self._given: set[str] = set()
        self._numbers = count(1)
        # Beside a variable x2 or xy, such a name cannot also be a product.
        letters = "".join(spelling for spelling in spellings if len(spelling) == 1)
        products = re.compile(f"(?:{_LETTER_AND_POWER.format(letters)})+") if letters else None
        self._terse = not (products and any(len(each) > 1 and products.fullmatch(each) for each in spellings))

    def of_factor(self, factor: sp.Expr) -> str:
        """A symbol comes here only if it needs a second name."""
        return self._new(factor, "", "factor")

    def of_sum(self, summand: sp.Expr) -> str:
        return self._new(summand, "sum_", "sum_no")

    def _new(self, expression: sp.Expr, prefix: str, neutral: str) -> str:
        said = description(expression, terse=self._terse)
        name = f"{prefix}{said}"
        is_taken = name in self._given or name in self._spellings
        if said is None or len(name) > LONGEST_NAME or is_taken or self._misleads(said, expression):
            name = f"{neutral}{next(self._numbers)}"
        self._given.add(name)
        return self._names.new(name)

    def _misleads(self, said: str, expression: sp.Expr) -> bool:
        """Whether it is a symbol's own name, or holds a spelling that two symbols share."""
        if said in self._spellings and not expression.is_Symbol:
            return True
        return bool(self._shared) and any(ascii_name(each.name) in self._shared for each in expression.free_symbols)

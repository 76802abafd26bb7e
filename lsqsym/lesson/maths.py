"""Mathematics as it is written: a tree that keeps its order and its brackets, and belongs to no format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


class Math:
    """A node of the tree."""


@dataclass(frozen=True)
class Name(Math):
    """A letter, a bold letter, or a word. A word may be any text of the user's, and is never read as markup."""

    text: str
    sub: tuple[Math, ...] = ()
    style: Literal["letter", "bold", "word"] = "letter"
    accent: Literal["", "hat", "bar", "tilde"] = ""


@dataclass(frozen=True)
class Number(Math):
    """Digits, perhaps with a point. A sign or a power of ten is a node of its own."""

    text: str


@dataclass(frozen=True)
class Glyph(Math):
    text: str


@dataclass(frozen=True)
class Chain(Math):
    """Parts with a sign before each: a sum, a relation or a list. The first sign is "" or "−"."""

    parts: tuple[tuple[str, Math], ...]


@dataclass(frozen=True)
class Product(Math):
    factors: tuple[Math, ...]


@dataclass(frozen=True)
class Power(Math):
    base: Math
    exponent: Math


@dataclass(frozen=True)
class Ratio(Math):
    top: Math
    bottom: Math


@dataclass(frozen=True)
class Fenced(Math):
    inner: Math
    fence: Literal["()", "[]", "||", "‖‖"] = "()"


@dataclass(frozen=True)
class Root(Math):
    inner: Math


@dataclass(frozen=True)
class Call(Math):
    function: Math
    argument: Math


@dataclass(frozen=True)
class Total(Math):
    """Σ, with its lower and upper limits or with neither. With a variable to be `over`, it is an integral."""

    summand: Math
    limits: tuple[Math, ...] = ()
    over: Math | None = None


@dataclass(frozen=True)
class Grid(Math):
    """A matrix, or its determinant."""

    rows: tuple[tuple[Math, ...], ...]
    fence: Literal["[]", "||"] = "[]"


Signed = tuple[bool, Math]  # Whether it is negative, and its size.

ZERO, ONE, TWO = Number("0"), Number("1"), Number("2")
DOTS, DOWN, DIAGONAL, BLANK = Glyph("⋯"), Glyph("⋮"), Glyph("⋱"), Glyph("")
TRANSPOSE, PARTIAL, DIFFERENTIAL = Glyph("T"), Glyph("∂"), Glyph("d")

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_NAMES.split(), strict=True))


def word(text: str) -> Name:
    return Name(text, style="word")


def joined(sign: str, parts: Iterable[Math]) -> Math:
    first, *rest = parts
    return Chain((("", first), *((sign, part) for part in rest))) if rest else first


def equal(*sides: Math) -> Math:
    return joined("=", sides)


def added(terms: Iterable[Signed]) -> Math:
    parts = [("−" if negative else "+", term) for negative, term in terms]
    if not parts:
        return ZERO
    if parts[0][0] == "+":
        parts[0] = "", parts[0][1]
    return parts[0][1] if len(parts) == 1 and not parts[0][0] else Chain(tuple(parts))


def negated(node: Math) -> Math:
    return Chain((("−", node),))


def less(first: Math, second: Math) -> Math:
    return Chain((("", first), ("−", grouped(second))))


def grouped(node: Math) -> Math:
    """In brackets, if it would not otherwise hold together as a factor."""
    return Fenced(node) if isinstance(node, Chain) else node


def times(*factors: Math) -> Math:
    flat = [part for factor in factors for part in (factor.factors if isinstance(factor, Product) else [factor])]
    kept = [factor for factor in flat if factor != ONE] or [ONE]
    return kept[0] if len(kept) == 1 else Product(tuple(map(grouped, kept)))


def quotient(top: Math, bottom: Math) -> Math:
    return top if bottom == ONE else Ratio(top, bottom)


def raised(base: Math, exponent: Math = TWO) -> Math:
    return Power(base if isinstance(base, Name | Number | Fenced | Grid) else Fenced(base), exponent)


def transposed(matrix: Math) -> Math:
    return raised(matrix, TRANSPOSE)


def inverse(matrix: Math) -> Math:
    return raised(matrix, negated(ONE))


def norm(vector: Math) -> Math:
    return Fenced(vector, "‖‖")


def grid(rows: Iterable[Iterable[Math]]) -> Grid:
    return Grid(tuple(map(tuple, rows)))


def column(entries: Iterable[Math]) -> Grid:
    return grid([entry] for entry in entries)


def derivative(of: Math, by: Sequence[Math], mark: Glyph = PARTIAL) -> Math:
    top = mark if len(by) == 1 else Power(mark, Number(str(len(by))))
    if len(by) > 1 and len(set(by)) == 1:
        by = [raised(by[0], Number(str(len(by))))]
    return Ratio(Product((top, grouped(of))), Product(tuple(part for each in by for part in (mark, each))))

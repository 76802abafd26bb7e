"""The factors that are nonzero on only some rows: a category's levels, and a spline's B-splines."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, count, islice, pairwise
from typing import NamedTuple

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model import limits

ORDER = 4  # Of a cubic.
_INDEXED = re.compile(r"`[^`]*`|([^\W\d]\w*)\[([^][]+)\]")


class Level(sp.Function):  # type: ignore[misc]
    """Level(g) stands for each level of g in turn. Level(g, k) is 1 where g is its level number k, counted from 0."""


class Spline(sp.Function):  # type: ignore[misc]
    """Spline(x, count) or Spline(x, *breaks), before it has been given its coefficients."""


class BSpline(sp.Function):  # type: ignore[misc]
    """BSpline(j, x, count) or BSpline(j, x, *breaks) is member j of that spline."""


class Split(NamedTuple):
    """term = marker · rest. `family` is the same for all the levels of a category, and all of a spline's members."""

    marker: sp.Expr
    rest: sp.Expr

    @property
    def family(self) -> sp.Expr:
        if isinstance(self.marker, BSpline):
            return Spline(*self.marker.args[1:])
        return Level(self.marker.args[0]) if isinstance(self.marker, Level) else sp.S.One


@lru_cache(maxsize=4096)
def split(term: sp.Expr) -> Split:
    rest, marker = term.as_independent(Level, BSpline, as_Add=False)
    return Split(marker, rest)


def at_level(expression: sp.Expr, level: sp.Expr) -> sp.Expr:
    """What it is on the rows of one level. The level 1 stands for all the rows."""
    if level == 1:
        return expression
    own = (each for each in expression.atoms(Level) if each.args[0] == level.args[0])
    return expression.xreplace({each: sp.Integer(int(each == level)) for each in own})


def with_indicators_merged(product: sp.Expr) -> sp.Expr:
    """An indicator is its own square. No row has two levels of a category, or two B-splines that lie far apart."""
    factors = [each.as_base_exp()[0] for each in sp.Mul.make_args(product)]
    levels = [each for each in factors if isinstance(each, Level)]
    members = [each for each in factors if isinstance(each, BSpline)]
    if any(a.args[0] == b.args[0] for a, b in combinations(levels, 2)):
        return sp.S.Zero
    if any(a.args[1:] == b.args[1:] and abs(a.args[0] - b.args[0]) >= ORDER for a, b in combinations(members, 2)):
        return sp.S.Zero
    return product.xreplace({level**2: level for level in levels})


def spline(argument: sp.Expr, *given: sp.Expr) -> sp.Expr:
    example = "as in spline(x, 10), or its break points with both ends, as in spline(x, [0, 2, 5, 10])"
    if not all(each.is_Rational for each in given) or argument.is_number or argument.has(Spline, Level):
        raise LsqError(f"A spline takes a variable and then its number of coefficients, {example}.")
    if any(low >= high for low, high in pairwise(given)):
        raise LsqError("A spline's break points must increase.")
    found = Spline(argument, *given)
    size = size_of(found)
    if not (size.is_Integer and ORDER <= size <= limits.COEFFICIENTS):
        raise LsqError(f"A cubic spline has from {ORDER} to {limits.COEFFICIENTS} coefficients.")
    return found


def size_of(family: sp.Expr) -> sp.Expr:
    return family.args[1] if len(family.args) == 2 else sp.Integer(len(family.args) + 1)


def breaks_of(family: sp.Expr) -> tuple[sp.Rational, ...]:
    """Empty until the data has placed them."""
    return tuple(family.args[1:]) if len(family.args) > 2 else ()


def knots_of(family: sp.Expr) -> tuple[sp.Rational, ...]:
    """Member j depends on the five from number j on."""
    breaks = breaks_of(family)
    return breaks[:1] * (ORDER - 1) + breaks + breaks[-1:] * (ORDER - 1)


def members_of(family: sp.Expr) -> list[sp.Expr]:
    return [BSpline(j, *family.args) for j in range(size_of(family))]


def each_member(entry: sp.Expr) -> list[sp.Expr]:
    """The terms that an entry of a basis stands for."""
    if entry.has(Level):
        raise LsqError("A basis names no coefficients. Write the model as a sum, as in y = c[g] + spline(x, 10).")
    rest, family = entry.as_independent(Spline, as_Add=False)
    if family != 1 and not isinstance(family, Spline):
        raise LsqError("A spline is a list of terms. Give it an entry of its own, perhaps times variables.")
    return [entry] if family == 1 else [member * rest for member in members_of(family)]


def with_spline_coefficients(right: sp.Expr, taken: Sequence[str]) -> tuple[sp.Expr, list[str]]:
    """In a sum, a spline brings its own: s0, s1 and so on."""
    if not right.has(Spline):
        return right, []
    free = (name for name in map("s{}".format, count()) if name not in taken)
    parts, names = [], []
    for part in sorted(
        right.as_ordered_terms(), key=lambda each: min(map(taken.index, map(str, each.free_symbols)), default=0)
    ):
        members = each_member(part) if part.has(Spline) else []
        own = [*islice(free, len(members))]
        names += own
        parts += [sp.Symbol(name) * member for name, member in zip(own, members, strict=True)] or [part]
    return sp.Add(*parts), names


def stands_for_levels(term: sp.Expr) -> bool:
    """Whether its coefficient is one for each level of a category."""
    marker = split(term).marker
    return isinstance(marker, Level) and len(marker.args) == 1


def is_first_member(term: sp.Expr) -> bool:
    marker = split(term).marker
    return isinstance(marker, BSpline) and marker.args[0] == 0


def check_terms(left: sp.Expr, names: Sequence[str], terms: Sequence[sp.Expr], offset: sp.Expr) -> None:
    loose = [
        name
        for name, term in zip(names, terms, strict=True)
        if not isinstance(split(term).marker, Level | BSpline) and term.has(Level, BSpline)
    ]
    if loose or left.has(Level, Spline) or offset.has(Level, BSpline):
        raise LsqError(
            "A spline, or a coefficient such as c[species], must be a term of the right side, perhaps times variables. "
            "It cannot share a term or a name with another. To fit each level on its own, use --by."
        )
    for level in {each for term in terms for each in term.atoms(Level)}:
        plain = sp.Tuple(left, offset, *terms).xreplace({level: sp.S.One})
        if not level.args[0].is_Symbol or plain.has(level.args[0]):
            raise LsqError("A category is one column, which the model cannot also use as a number.")


def is_spanned(terms: Sequence[sp.Expr], place: int) -> bool:
    """Whether other terms already give the sum of this one's family. Its first member is then left out."""
    return spanning(terms, place) is not None


def spanning(terms: Sequence[sp.Expr], place: int) -> Split | None:
    """The first term whose family gives that sum. A plain term comes before a spline, and that before a category."""
    own = split(terms[place])

    def rank(k: int) -> tuple[bool, bool, int]:
        marker = split(terms[k]).marker
        return marker != 1, isinstance(marker, Level), k

    rivals = (k for k, term in enumerate(terms) if split(term).family != own.family and rank(k) < rank(place))
    makers = [k for k in rivals if _can_make(split(terms[k]).family, own.rest / split(terms[k]).rest)]
    return split(terms[min(makers, key=rank)]) if makers else None


def _can_make(family: sp.Expr, wanted: sp.Expr) -> bool:
    """Every family adds up to a constant. A spline also gives any cubic in its argument."""
    if wanted.is_number or not isinstance(family, Spline):
        return bool(wanted.is_number)
    argument = family.args[0]
    is_linear = len(argument.free_symbols) == 1 and argument.diff(*argument.free_symbols).is_number
    variable = next(iter(argument.free_symbols)) if is_linear else sp.Dummy()
    polynomial = (wanted if is_linear else wanted.xreplace({argument: variable})).as_poly(variable)
    return polynomial is not None and polynomial.free_symbols == {variable} and polynomial.degree() < ORDER


def with_levels_quoted(text: str) -> str:
    """In a formula of the coefficients, a[Adelie] is one name."""
    return _INDEXED.sub(lambda found: f"`{found[1]}[{found[2].strip()}]`" if found[1] else found[0], text)


def levels_named_in(text: str) -> list[str]:
    """Such as a[Adelie], in backticks or not."""
    return [name for name in re.findall("`([^`]*)`", with_levels_quoted(text)) if name.endswith("]")]

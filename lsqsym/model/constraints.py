"""Linear equalities and inequalities among a model's coefficients."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from random import Random

import numpy as np
import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model.expressions import parse_formula
from lsqsym.model.linear import NotLinearError, linear_parts
from lsqsym.model.markers import with_levels_quoted
from lsqsym.model.syntax import name_of, name_tokens, parse, quoted
from lsqsym.runtime.active_set import Entries, non_negative
from lsqsym.runtime.model import Array

# Σ multiplier·coefficient = value, as the multipliers and then the value. In a bound, the sum may be greater.
# They are fractions, except that for a derivation an equality may hold constants that are symbols.
Constraint = tuple[sp.Expr, ...]

ALL_FIXED = "The constraints fix every coefficient. Write those numbers into the model instead."

_SMALLEST, _LARGEST = sp.Rational(1e-308), sp.Rational(1.7e308)
_NEAR_TO_ABSURD = 1e-7  # About the root of the rounding of doubles.
_RELATION = re.compile(r"(<=|>=|==?|[<>≤≥])(?=[^`]*(?:`[^`]*`[^`]*)*$)")


def read_constraints(
    texts: Sequence[str], coefficients: Sequence[str | None], values: Mapping[str, sp.Expr]
) -> tuple[tuple[Constraint, ...], tuple[Constraint, ...], tuple[sp.Expr, ...]]:
    """The independent equalities, the bounds, and the numbers in them, such as pi, that had to be rounded.

    A coefficient that is None has a column, but cannot be named. A constant's value may be its own symbol.
    """
    kept: tuple[Constraint, ...] = ()
    bounds: dict[Constraint, str] = {}
    rounded: list[sp.Expr] = []
    symbols: set[str] = set()
    texts = [part for text in texts for part in _parts(text)]
    for count, text in enumerate(texts):
        for is_bound, numbers in _read(text, coefficients, values):
            irrational = {k: each for k, each in numbers.items() if each.is_number and not each.is_Rational}
            rounded += irrational.values()
            entries = numbers | {k: sp.Rational(str(each.evalf(30))) for k, each in irrational.items()}
            row = tuple(entries.get(k, sp.S.Zero) for k in range(len(coefficients) + 1))
            symbols |= {symbol.name for each in entries.values() for symbol in each.free_symbols}
            sizes = (abs(each) for k, each in entries.items() if k < len(coefficients) and each.is_number)
            largest = max(sizes, default=0)
            _require_in_range(text, [*entries.values(), row[-1] / (largest or 1)])
            if is_bound:
                bounds[row] = text
                continue
            if _adds_to(kept, row):
                kept += (row,)
            elif generic_rank(sp.Matrix([*kept, row])) > len(kept):
                others = f"contradicts {' and '.join(texts[:count])}" if any(row[:-1]) else "can never hold"
                raise LsqError(f"The constraint {text} {others}.")
    if len(kept) > 1 and not symbols:
        _require_in_range(" and ".join(texts), sp.Matrix(kept).rref()[0][:, -1])
    if None not in coefficients and len(kept) == len(coefficients):
        raise LsqError(ALL_FIXED)
    if bounds and symbols:
        mend = options_to_fix(symbols)
        raise LsqError(f"Whether a bound binds depends on the numbers in the constraints. Give {mend}.")
    if bounds and (clashing := _clashing(kept, [*bounds])):
        named = [*dict.fromkeys(bounds[row] for row in clashing), *(["the equalities"] if kept else [])]
        raise LsqError(f"No coefficients can meet {' and '.join(named)}. Mend one of the constraints, or leave it out.")
    return kept, tuple(bounds), tuple(rounded)


def _require_in_range(text: str, numbers: Iterable[sp.Expr]) -> None:
    if any(number and number.is_number and not _SMALLEST < abs(number) < _LARGEST for number in numbers):
        raise LsqError(
            f"The constraint {text} needs a number outside the range of floating point, 1e-308 to 1e308. "
            "Rescale the variables."
        )


def _parts(text: str) -> list[str]:
    """Of a list such as "a >= 0 and b >= 0"."""
    if not isinstance(text, str):
        raise LsqError(f'A constraint is text, such as "a + b = 1" or "a >= 0", not {text}.')
    return re.split(r"\s*(?:\band\b|&&?|[,;])\s*(?![^(]*\)|[^[]*\])(?=[^`]*(?:`[^`]*`[^`]*)*$)", text)


def nonzero_entries(row: Constraint) -> Entries:
    """By their columns, as Python's own numbers."""
    nonzero = {k: each for k, each in enumerate(row) if each is not sp.S.Zero}
    return {k: each.p if each.q == 1 else Fraction(each.p, each.q) for k, each in nonzero.items()}


def in_doubles(rows: list[Entries], width: int) -> Array:
    matrix = np.zeros((len(rows), width))
    for row, entries in zip(matrix, rows, strict=True):
        row[[*entries]] = [*entries.values()]
    return matrix


def independent(rows: Iterable[Constraint]) -> tuple[Constraint, ...]:
    kept: list[Constraint] = []
    for row in rows:
        if _adds_to(kept, row):
            kept.append(row)
    return tuple(kept)


def _adds_to(kept: Sequence[Constraint], row: Constraint) -> bool:
    return generic_rank(sp.Matrix([*kept, row])[:, :-1]) > len(kept)


def generic_rank(matrix: sp.Matrix) -> int:
    """For almost all values of its symbols. Elimination in symbols can take hours, so they get large, random values."""
    roots = (each for each in matrix.atoms(sp.Pow) if not each.exp.is_Integer)
    unknown = {*matrix.atoms(sp.Symbol, sp.NumberSymbol, sp.Function), *roots}
    draw = Random(0)
    values = {each: sp.Integer(draw.getrandbits(64)) for each in sp.ordered(unknown)}
    return int(matrix.xreplace(values).rank())


def _clashing(equalities: Sequence[Constraint], bounds: Sequence[Constraint]) -> list[Constraint]:
    """Any bounds that cannot hold together. By Farkas's lemma, some sum of them then says that 0 is at least 1."""
    rows = in_doubles([*map(nonzero_entries, [*bounds, *equalities])], len(bounds[0]))
    rows = np.vstack([rows, -rows[len(bounds) :]])  # An equality is a bound each way.
    rows /= np.abs(rows).max(axis=0).clip(1e-300)
    matrix, absurd = rows.T / np.hypot.reduce(rows, axis=1).clip(1e-300), np.eye(rows.shape[1])[-1]
    multiples = non_negative(matrix, absurd)
    if np.hypot.reduce(matrix @ multiples - absurd) > _NEAR_TO_ABSURD:
        return []
    return [bound for bound, multiple in zip(bounds, multiples, strict=False) if multiple > 0]


def _read(
    text: str, coefficients: Sequence[str | None], values: Mapping[str, sp.Expr]
) -> Iterator[tuple[bool, dict[int, sp.Expr]]]:
    """Each relation of a chain such as 0 <= a <= 1: whether it is a bound, and its numbers by their columns."""
    pieces = _RELATION.split(with_levels_quoted(text))
    if re.search("!=|≠", text) or len(pieces) < 3 or not all(map(str.strip, pieces)):
        raise LsqError(f'The constraint {text} is not one such as "a + b = 1" or "a >= 0".')
    sides = [parse_formula(side, values) for side in pieces[::2]]
    # By the text, since a name that is multiplied by zero is gone from the expression.
    names = [str(name_of(use)) for side in pieces[::2] for use in name_tokens(parse(side, "formula"))]
    for name in names:
        if name not in coefficients and name not in values:
            raise LsqError(f"In the constraint {text}, {name} is not a coefficient.{_mend(name, coefficients)}")
    columns = {sp.Symbol(name): coefficients.index(name) for name in names if name in coefficients}
    for (left, right), relation in zip(pairwise(sides), pieces[1::2], strict=True):
        try:
            parts = linear_parts(left - right if relation[0] in "<≤" else right - left, frozenset(columns))
        except NotLinearError:
            raise LsqError(f"The constraint {text} is not linear in the coefficients.") from None
        numbers = {columns[each]: -number for each, number in parts.items() if each in columns}
        yield relation[0] != "=", numbers | {len(coefficients): parts.get(sp.S.One, sp.S.Zero)}


def _mend(name: str, coefficients: Sequence[str | None]) -> str:
    mend = suggestion(name, [*filter(None, coefficients)])
    if None in coefficients:
        mend += " A category's coefficient is written with a level, or with the category for all, as in b[g] >= 0."
    return f"{mend} If it is known, give {options_to_fix([name])}."


def options_to_fix(names: Iterable[str]) -> str:
    return " ".join(f"--const {quoted(name)}=VALUE" for name in sorted(names))

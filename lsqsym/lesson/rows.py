"""Exact rows as a table, and their totals."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.lesson.document import Table
from lsqsym.lesson.maths import DOWN, Math

_LONGEST_TABLE, _END_ROWS = 14, 5
_NOISE = Fraction(1, 10**30)  # Irrational values carry 40 digits.


def clean(rows: ExactRows, value: Fraction, scale: Fraction) -> Fraction:
    """Zero in place of a speck that only the rounding of the rows put there."""
    return value if not rows.rounded or abs(value) > _NOISE * scale else Fraction(0)


def total(rows: ExactRows, summand: sp.Expr) -> Fraction:
    return clean(rows, sum(rows[summand], Fraction(0)), max(map(abs, rows[summand])))


def table(
    index: Math,
    columns: Sequence[tuple[Math, Sequence[Fraction], bool]],
    write: Callable[[list[Fraction]], list[Math]],
    footer: tuple[str | Math, ...] | None = None,
) -> Table:
    """Each column is a heading, its values, and whether to add them up. By default, the sums are the footer."""
    n = len(columns[0][1])
    shown = [*range(n)] if n <= _LONGEST_TABLE else [*range(_END_ROWS), *range(n - _END_ROWS, n)]
    cells: list[Sequence[str | Math]] = [[*(str(row + 1) for row in shown), "Sum"]]
    for _, values, summed in columns:
        entries = [values[row] for row in shown]
        cells.append(write([*entries, sum(values, Fraction(0))]) if summed else [*write(entries), ""])
    *body, sums = zip(*cells, strict=True)
    if n > _LONGEST_TABLE:
        body.insert(_END_ROWS, (DOWN,) * len(cells))
    return Table((index, *(heading for heading, _, _ in columns)), tuple(body), sums if footer is None else footer)

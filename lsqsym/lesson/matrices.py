"""The matrix route in numbers."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, Either, Table, either, equations, prose
from lsqsym.lesson.maths import DOTS, DOWN, Math, grid, joined, transposed
from lsqsym.lesson.worked import Worked

_MOST_ROWS = 10


def numeric(
    name: Math, rows: Sequence[Sequence[Fraction]], *, transpose: bool = False, style: numbers.Style | None = None
) -> Either:
    """A long matrix shows its first and last rows. One that is too wide for the page becomes a table."""
    shown = rows if len(rows) <= _MOST_ROWS else [*rows[: _MOST_ROWS // 2], *rows[-_MOST_ROWS // 2 :]]
    style = style or numbers.style_for(value for row in shown for value in row)

    def abridged(ends: int) -> list[Block]:
        kept = rows if len(rows) <= max(2 * ends, 3) else [*rows[: max(ends, 2)], (), *rows[-ends:]]
        cells = [[*map(style.written, row)] or [DOTS if transpose else DOWN] * len(rows[0]) for row in kept]
        sign = style.sign(*(value for row in kept for value in row))
        return [equations(joined(sign, (name, grid(zip(*cells, strict=True) if transpose else cells))))]

    if transpose:
        return either(
            abridged(_MOST_ROWS // 2),
            abridged(2),
            abridged(1),
            [prose("{name} has those columns as its rows.", name=name)],
        )
    places = [*range(len(rows))] if len(rows) <= _MOST_ROWS else [0, 1, 2, len(rows) - 1]
    body: tuple[tuple[str | Math, ...], ...] = tuple((str(j + 1), *map(style.written, rows[j])) for j in places)
    table = Table(("row", *(f"column {k + 1}" for k in range(len(rows[0])))), body)
    return either(abridged(_MOST_ROWS // 2), [prose("The entries of {name} are:", name=name), table])


def in_numbers(w: Worked) -> Iterator[Block]:
    p = w.p
    design = [*zip(*(w.rows[term] for term in p.terms), strict=True)]
    yield prose("Each row of {Z} holds the terms at one point, and {y} holds what was measured:", Z=p.Z, y=p.ys)
    yield numeric(p.Z, design)
    yield numeric(p.ys, [[value] for value in w.y])
    yield numeric(transposed(p.Z), design, transpose=True)
    weighted = ", with each product times its row's weight," if p.weight != 1 else ""
    yield prose(
        f"A row of {{T}} times a column of {{Z}}{weighted} gives one entry of the system:", T=transposed(p.Z), Z=p.Z
    )
    yield numeric(p.weighing(p.Z, p.Z), [[w.totals[each] for each in row] for row in p.matrix])
    yield numeric(p.weighing(p.Z, p.ys), [[w.totals[each]] for each in p.rhs])

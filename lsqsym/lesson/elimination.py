"""Solving a system as by hand: Gaussian elimination, and back substitution."""

from collections.abc import Callable, Generator, Iterator, Sequence
from enum import IntEnum
from fractions import Fraction
from math import log10

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, annotated, either, equations, prose
from lsqsym.lesson.maths import (
    ZERO,
    Chain,
    Fenced,
    Math,
    Name,
    Number,
    Ratio,
    Signed,
    added,
    column,
    grid,
    joined,
    times,
)

MOST_UNKNOWNS = 5
_MOST_FIGURES = 16
System = list[list[Fraction]]  # With the right side as the last column.


class Shown(IntEnum):
    """How far a calculation has given its solution."""

    NOT_AT_ALL = 0
    ROUNDED = 1
    EXACTLY = 2


def is_diagonal(rows: System) -> bool:
    return len(rows) > 1 and not any(entry for j, row in enumerate(rows) for k, entry in enumerate(row[:-1]) if j != k)


def in_steps(
    names: Sequence[Math], rows: System, clean: Callable[[Fraction, Fraction], Fraction], *, again: bool = False
) -> Generator[Block, None, Shown]:
    """Of a system with one solution. `clean` takes out specks of rounding, given a value and its scale.

    When the same matrix comes `again` with another right side, its stages are not repeated.
    """
    stages = [*_stages(rows, clean)]
    triangle = stages[-1][2] if stages else rows
    # A pivot that is much smaller than its diagonal entry has used up figures.
    lost = max(log10(max(abs(rows[k][k] / row[k]), Fraction(1))) for k, row in enumerate(triangle))
    solution = _back_substituted(triangle, clean)
    multipliers = [row[k] / before[k][k] for k, before, _, _ in stages for row in before[k + 1 :]]
    entries = [entry for system in (rows, *(after for _, _, after, _ in stages)) for row in system for entry in row]
    given = [entry for row in rows for entry in row]
    writer = _Writer(names, numbers.style_for([*entries, *multipliers, *solution], given, figures_for(lost)))
    for k, before, after, swapped in [] if again else stages:
        if swapped:
            yield prose(f"The pivot of row {k + 1} is zero, so exchange rows {k + 1} and {swapped + 1}.")
        if changed := [j for j in range(k + 1, len(rows)) if before[j][k]]:
            yield from writer.stage(k, changed, before, after)
    if triangle != rows and (again or len(rows) > 2):
        yield prose("The system is now triangular:")
        yield either([equations(writer.matrices(triangle))], [equations(*map(writer.equation, triangle))])
    if len(rows) > 1 and not is_diagonal(rows):
        yield prose("Back substitution solves the last row, and then each row above it:")
    lines = writer.back_substitution(triangle, solution)
    yield equations(*lines if is_diagonal(rows) else reversed(lines))
    return Shown.EXACTLY if writer.style.is_exact(*solution) else Shown.ROUNDED


def figures_for(lost: float) -> int:
    """Enough to leave the usual number, once so many have cancelled."""
    return min(numbers.FIGURES + int(lost), _MOST_FIGURES)


def _back_substituted(triangle: System, clean: Callable[[Fraction, Fraction], Fraction]) -> list[Fraction]:
    found = [Fraction(0)] * len(triangle)
    for k, row in reversed([*enumerate(triangle)]):
        known = sum(entry * value for entry, value in zip(row, found, strict=False))
        found[k] = clean(row[-1] - known, abs(row[-1])) / row[k]
    return found


def _stages(rows: System, clean: Callable[[Fraction, Fraction], Fraction]) -> Iterator[tuple[int, System, System, int]]:
    """Each pivot's place, the system before and after its use, and any row that had to take its place."""
    for k in range(len(rows) - 1):
        place, before = next(j for j in range(k, len(rows)) if rows[j][k]), [*rows]
        before[k], before[place] = before[place], before[k]
        rows = before[: k + 1]
        for row in before[k + 1 :]:
            multiplier = row[k] / before[k][k]
            rows.append([clean(own - multiplier * above, abs(own)) for own, above in zip(row, before[k], strict=True)])
        yield k, before, rows, place if place != k else 0


class _Writer:
    def __init__(self, names: Sequence[Math], style: numbers.Style) -> None:
        self.names = names
        self.style = style
        self.letter = next(each for each in "mlfμ" if all(getattr(name, "text", "") != each for name in names))

    def number(self, value: Fraction) -> Math:
        return self.style.written(value)

    def sign(self, *values: Fraction) -> str:
        return self.style.sign(*values)

    def term(self, value: Fraction, factor: Math) -> Signed:
        return value < 0, times(self.number(abs(value)), factor)

    def equation(self, row: Sequence[Fraction]) -> Math:
        left = added(self.term(value, name) for value, name in zip(row, self.names, strict=False) if value)
        return joined(self.sign(*row), (left, self.number(row[-1])))

    def matrices(self, rows: System) -> Math:
        left = times(grid(map(self.number, row[:-1]) for row in rows), column(self.names))
        sign = self.sign(*(value for row in rows for value in row))
        return joined(sign, (left, column(self.number(row[-1]) for row in rows)))

    def quotient(self, name: Math, top: Math, bottom: Fraction, value: Fraction, *used: Fraction) -> Math:
        ratio, result = Ratio(top, self.number(bottom)), self.number(value)
        parts = ("", name), (self.sign(bottom, *used), ratio), (self.sign(value, bottom, *used), result)
        return Chain(parts[:2] if ratio == result else parts)

    def stage(self, k: int, changed: Sequence[int], before: System, after: System) -> Iterator[Block]:
        pivot, lines = before[k][k], []
        text = f"Eliminate {{name}}. From each row below row {k + 1}, take that row times a multiplier:"
        yield prose(text, name=self.names[k])
        for j in changed:
            name = Name(self.letter, (Number(str(j + 1)), Number(str(k + 1))))
            lines.append(self.quotient(name, self.number(before[j][k]), pivot, before[j][k] / pivot, before[j][k]))
        yield equations(*lines)
        sizes = ((j, before[j][k] / pivot) for j in changed)
        notes = (
            f"row {j + 1} {'less' if m > 0 else 'plus'} {self._in_words(abs(m))} times row {k + 1}" for j, m in sizes
        )
        yield annotated(*zip((self.equation(after[j]) for j in changed), notes, strict=True))

    def _in_words(self, value: Fraction) -> str:
        return str(value) if self.style.in_fractions else f"{float(value):.6g}"

    def back_substitution(self, rows: System, solution: Sequence[Fraction]) -> list[Math]:
        lines = []
        for k, row in enumerate(rows):
            known = [(row[j], solution[j]) for j in range(k + 1, len(rows)) if row[j]]
            products = (self.term(-entry, Fenced(self.number(value))) for entry, value in known)
            top = added([(row[-1] < 0, self.number(abs(row[-1])) if row[-1] else ZERO), *products])
            used = (each for pair in known for each in pair)
            lines.append(self.quotient(self.names[k], top, row[k], solution[k], row[-1], *used))
        return lines

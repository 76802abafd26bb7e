"""Fits a document to a width: breaks long equations, splits wide tables, and chooses between alternatives."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil, inf
from string import ascii_letters
from typing import Literal

from lsqsym.lesson.document import Block, Either, Equations, Table
from lsqsym.lesson.maths import (
    BLANK,
    DIFFERENTIAL,
    GREEK,
    ZERO,
    Call,
    Chain,
    Fenced,
    Glyph,
    Grid,
    Math,
    Name,
    Number,
    Power,
    Product,
    Ratio,
    Root,
    Total,
    grouped,
)

_ITALIC_LABELS = {*ascii_letters, *GREEK} - {"i", "j"}
_Piece = tuple[str, tuple[Math, ...]]  # A sign at which a line may break, and what follows it.


@dataclass(frozen=True)
class Line:
    """A displayed line. One with no mathematics is a note on the line that follows."""

    math: Math | None
    note: str = ""
    continues: bool = False
    ends: bool = True


@dataclass(frozen=True)
class Page:
    """`measure` gives the width of text or mathematics. `gap` is the space between columns, and an indent.

    `rows` is the most that a table may have in one piece. Where it `gives_way`, a wide table can shrink or scroll.
    """

    width: float
    gap: float
    measure: Callable[[str | Math], float]
    rows: int = 10**9
    gives_way: bool = False

    def blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if isinstance(block, Either):
                yield from self.blocks(next(filter(self._fits, block.options[:-1]), block.options[-1]))
            elif isinstance(block, Table):
                yield from self._split(block)
            else:
                yield block

    def lines(self, block: Equations) -> list[Line]:
        notes = block.notes or [""] * len(block.lines)
        if max(map(self.measure, block.lines)) + self.gap + max(map(self.measure, notes)) <= self.width:
            return [Line(line, note) for line, note in zip(block.lines, notes, strict=True)]
        lines = []
        for line, note in zip(block.lines, notes, strict=True):
            if note:
                letters = int(len(note) * self.width / self.measure(note))
                lines += [Line(None, part) for part in textwrap.wrap(f"{note}:", letters, break_on_hyphens=False)]
            parts = self._broken(line)
            lines += [Line(part, "", place > 1, place == len(parts)) for place, part in enumerate(parts, 1)]
        return lines

    def overflows(self, block: Line | Table) -> bool:
        """Whether it is still too wide, as a matrix may be, which is never broken."""
        if isinstance(block, Table):
            return sum(width + self.gap for width in self._widths(block)) - self.gap > self.width
        indent = self.gap if block.continues else 0
        return indent + self.measure(block.math or block.note) > self.width

    def _widths(self, table: Table) -> list[float]:
        rows = filter(None, [table.header, *table.rows, table.footer])
        return [max(map(self.measure, cells)) for cells in zip(*rows, strict=True)]

    def _fits(self, option: Iterable[Block]) -> bool:
        first = next(block for block in option if isinstance(block, Equations))
        return all(map(self._holds, first.lines))

    def _holds(self, line: Math) -> bool:
        return self.measure(line) <= self.width

    def _split(self, table: Table) -> Iterator[Table]:
        rows, widths = [table.header, *table.rows, table.footer], self._widths(table)
        room = inf if table.whole and self.gives_way else self.width
        groups, used = [[0]], widths[0]
        for place, width in enumerate(widths[1:], 1):
            if used + self.gap + width > room and len(groups[-1]) > 1:
                groups.append([0])
                used = widths[0]
            groups[-1].append(place)
            used += self.gap + width
        for group in groups:
            header, *body, footer = (tuple(row[place] for place in group if row) for row in rows)
            size = ceil(len(body) / ceil(len(body) / self.rows)) if body else 1
            for start in range(0, len(body) or 1, size):
                yield Table(header, tuple(body[start : start + size]), footer if start + size >= len(body) else ())

    def _broken(self, node: Math) -> list[Math]:
        if self.measure(node) <= self.width:
            return [node]
        lines: list[list[tuple[str, Math]]] = [[]]
        used, pieces = 0.0, self._pieces(node)
        comma = self.gap / 3 if any(sign == "," for sign, _ in pieces) else 0  # One may yet end the line.
        for sign, nodes in pieces:
            part = sign, nodes[0] if len(nodes) == 1 else Product(nodes)
            width = self.measure(Chain((("", Glyph("")), part)))
            futile = used <= 3 * self.gap and self.gap + width > self.width  # As in Z = a wide matrix.
            if lines[-1] and used + width + comma > self.width and not futile:
                if sign == ",":
                    lines[-1].append((sign, Glyph("")))
                    part = "", part[1]
                lines.append([("", Glyph(""))])
                used = self.gap
            lines[-1].append(part)
            used += width + (self.gap / 8 if sign == "," else 0)
        if len(lines) > 1 and lines[-1][1:] == [("=", ZERO)] and len(lines[-2]) > 2:
            lines[-1].insert(1, lines[-2].pop())  # "= 0" must not stand alone.
        return [Chain(tuple(line)) for line in lines]

    def _pieces(self, node: Math, lead: float = 0) -> list[_Piece]:
        """Opens up only what is too wide for a line, so that breaks fall as far out as they can.

        `lead` is the width of what must stay on the same line as its start.
        """
        if self.measure(node) <= self.width - 4 * self.gap - lead:
            return [("", (node,))]
        match node:
            case Chain(parts):
                after = (self._after(sign, (), part, 0 if place else lead) for place, (sign, part) in enumerate(parts))
                return [piece for pieces in after for piece in pieces]
            case Product(factors):
                pieces = self._pieces(factors[0], lead)
                for factor in factors[1:]:
                    before = ("", ()) if isinstance(factor, Grid) else pieces.pop()
                    pieces += self._after(*before, factor, 0 if pieces else lead)
                return pieces
            case Total(_, limits, over):
                return self._after("", (Total(BLANK, limits, BLANK if over else None),), operand(node), lead)
            case Fenced(inner, fence):
                *pieces, (sign, last) = self._after("", (Glyph(fence[0]),), inner, lead)
                return [*pieces, (sign, (*last, Glyph(fence[1])))]
            case Call(function, argument):
                return self._after("", (function,), Fenced(argument), lead)
            case Root(inner):
                return self._after("", (Glyph("√"),), Fenced(inner), lead)
            case Power(base, exponent):
                *pieces, (sign, last) = self._pieces(base, lead)
                return [*pieces, (sign, (*last[:-1], Power(last[-1], exponent)))]
            case Ratio(top, bottom):
                top, bottom = (Fenced(part) if isinstance(part, Chain | Product) else part for part in (top, bottom))
                return self._pieces(top, lead) + self._after("/", (), bottom, 0)
        return [("", (node,))]

    def _after(self, sign: str, before: tuple[Math, ...], node: Math, lead: float) -> list[_Piece]:
        (own, first), *rest = self._pieces(node, lead + (self.measure(Product(before)) if before else 0))
        return [(sign, (*before, *([Chain(((own, Product(first)),))] if own else first))), *rest]


def operand(total: Total) -> Math:
    """What follows Σ or ∫. A sign that a broken line has parted from it has none."""
    if total.over is None or total.over == BLANK:
        return total.summand
    return Product((grouped(total.summand), Product((DIFFERENTIAL, total.over))))


def is_label(part: Math) -> bool:
    """Whether a subscript belongs to the name, as in V_max, and is no index, such as the level soilᵢ of a row."""
    return isinstance(part, Name) and part.style == "word" and not part.sub


def subscripts(name: Name) -> list[Math]:
    """As they are typeset: a label of one letter is italic, unless it would then read as an index."""
    return [
        Name(part.text) if isinstance(part, Name) and is_label(part) and part.text in _ITALIC_LABELS else part
        for part in name.sub
    ]


def has_commas(name: Name) -> bool:
    """Whether its subscripts would run together without them."""
    return any(is_label(part) or not isinstance(part, Name | Number) or len(part.text) > 1 for part in name.sub)


def between(left: Math, right: Math, *wide: type[Math]) -> Literal["joined", "dot", "space", "close"]:
    """What parts two factors. A word needs a space beside it, and so do the `wide` kinds of node."""
    bases = [each.base if isinstance(each, Power) else each for each in (left, right)]
    if isinstance(right, Product) and right.factors[0] == DIFFERENTIAL:
        return "space"
    if any(isinstance(base, Glyph) for base in bases) or (isinstance(left, Total) and left.summand == BLANK):
        return "joined"
    if isinstance(bases[1], Number):
        return "dot"
    is_wide = any(isinstance(base, wide) or (isinstance(base, Name) and base.style == "word") for base in bases)
    return "space" if is_wide else "close"


def ems(node: str | Math) -> float:
    """The width of typeset mathematics, roughly, for the formats that another program sets."""
    match node:
        case str():
            return sum(0.75 if letter.isupper() or letter in "mw%" else 0.48 for letter in node)
        case Number(text):
            return 0.5 * len(text)
        case Name(text, sub, style):
            return ems(text) + (0.25 if style == "word" else 0.08) + 0.75 * sum(map(ems, sub))
        case Glyph(text):
            return 1.2 if text in ("⋯", "⋱") else 0.55 * len(text)
        case Chain(parts):
            return sum(ems(part) + {"": 0, ",": 1.05}.get(sign, 1.3) for sign, part in parts)
        case Product(factors):
            return sum(ems(factor) + 0.05 for factor in factors)
        case Power(Name(_, (_, *_) as sub) as base, exponent):
            return ems(base) + 0.75 * max(0, ems(exponent) - sum(map(ems, sub)))
        case Power(base, exponent):
            return ems(base) + 0.75 * ems(exponent)
        case Ratio(top, bottom):
            return max(ems(top), ems(bottom)) + 0.3
        case Fenced(inner) | Root(inner):
            return ems(inner) + 1.0
        case Call(function, argument):
            return ems(function) + ems(argument) + 0.9
        case Total(_, limits, Math()):
            return ems(operand(node)) + 1.4 + 0.75 * max(map(ems, limits), default=0)
        case Total(summand):
            return ems(summand) + 1.7
        case Grid(rows):
            return sum(max(map(ems, cells)) + 1 for cells in zip(*rows, strict=True)) + 0.6
    raise TypeError(node)


TYPESET = Page(width=42, gap=1.6, measure=ems, gives_way=True)
# LaTeX never breaks a table, and one of more rows would run off the foot of an A4 page.
PAPER = replace(TYPESET, rows=45)
# One column of two, less an equation's number, and no taller than a slide.
COLUMN = Page(width=19, gap=1.2, measure=ems, rows=9)

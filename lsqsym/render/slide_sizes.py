"""How much of a slide a block takes, in ems. These are estimates: TeX measures each frame, and scales it to fit."""

from collections.abc import Iterable, Iterator
from math import ceil

from lsqsym.lesson.document import Block, Equations, Plot, Prose, Table
from lsqsym.lesson.maths import Call, Chain, Fenced, Grid, Math, Power, Product, Ratio, Root, Total
from lsqsym.render.layout import Page, ems

# This leaves 6.5 points on a slide that is 9 cm high, which is as 14 are in PowerPoint. Less is hard to read in a room.
SMALLEST_SCALE = 0.65

# As the template sets them.
HEIGHT = 21
_LETTERS = 1.0
_SUM_SIGN = 1.2
_TEXT_LINE = 1.2
_BETWEEN_LINES = 0.35
_BETWEEN_BLOCKS = 0.6
_TABLE_RULES = 1.6
_PLOT_WIDTH = 28
_PLOT_HEIGHT = 14


class Slide(Page):
    """A page that would rather shrink a table or a matrix than part it."""

    def _split(self, table: Table) -> Iterator[Table]:
        yield table

    def _broken(self, node: Math) -> list[Math]:
        return [node] if _has_matrix(node) else super()._broken(node)

    def _holds(self, line: Math) -> bool:
        scale = SMALLEST_SCALE if _has_matrix(line) else 1
        return scale * self.measure(line) <= self.width

    def width_of(self, block: Block) -> float:
        """Prose has none, since it wraps."""
        match block:
            case Equations():
                lines = self.lines(block)
                formulas = max(self.measure(line.math or line.note) for line in lines)
                notes = max(
                    (self.gap + self.measure(line.note) for line in lines if line.math and line.note), default=0
                )
                return formulas + notes
            case Table():
                return sum(width + self.gap for width in self._widths(block))
            case Plot():
                return _PLOT_WIDTH
        return 0

    def height_of(self, blocks: Iterable[Block]) -> float:
        return sum(self._height(block) + _BETWEEN_BLOCKS for block in blocks)

    def _height(self, block: Block) -> float:
        match block:
            case Prose(parts):
                return _TEXT_LINE * ceil(sum(map(self.measure, parts)) / self.width)
            case Equations():
                heights = [_math_height(line.math or line.note) for line in self.lines(block)]
                return sum(heights) + _BETWEEN_LINES * (len(heights) - 1)
            case Table(header, rows, footer):
                return _TABLE_RULES + sum(map(_row_height, filter(None, [header, *rows, footer])))
            case Plot(caption=caption):
                return _PLOT_HEIGHT + self._height(Prose(caption))
        raise TypeError(block)


SLIDE = Slide(width=41, gap=1.2, measure=ems)


def _row_height(cells: Iterable[str | Math]) -> float:
    """In a table or a matrix, fractions are set small, and take about half the extra room."""
    return _TEXT_LINE + (max(map(_math_height, cells)) - _LETTERS) / 2


def _math_height(node: str | Math) -> float:
    match node:
        case str():
            return _LETTERS
        case Ratio(top, bottom):
            return _math_height(top) + _math_height(bottom)
        case Total(summand, limits):
            return max(_math_height(summand), _SUM_SIGN + len(limits) * _LETTERS / 2)
        case Grid(rows):
            return sum(map(_row_height, rows))
    return max(map(_math_height, _parts(node)), default=_LETTERS)


def _has_matrix(node: Math) -> bool:
    return isinstance(node, Grid) or any(map(_has_matrix, _parts(node)))


def _parts(node: Math) -> list[Math]:
    """What stands directly within it, apart from subscripts, exponents, limits and a matrix's entries."""
    match node:
        case Chain(parts):
            return [part for _, part in parts]
        case Product(factors):
            return [*factors]
        case Ratio(top, bottom):
            return [top, bottom]
        case Power(inner) | Fenced(inner) | Root(inner) | Call(_, inner) | Total(inner):
            return [inner]
    return []

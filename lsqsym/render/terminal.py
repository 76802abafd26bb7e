"""A document as text for a terminal or a pipe."""

import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from lsqsym.lesson.document import Block, Document, Equations, Inline, Plot, Prose, Section, Table
from lsqsym.render.layout import Page
from lsqsym.render.text_maths import Characters
from lsqsym.render.text_plots import draw

_INDENT = "  "
_WIDEST_PROSE = 100
_TIE = "\0"  # Stands for a space at which a line must not break.


def render(document: Document, *, width: int = 80, unicode: bool = True) -> str:
    terminal = _Terminal(max(width, 30), Characters(unicode))
    paragraphs = [*terminal.heading((document.title,), 0), *terminal.blocks(document.blocks, 1)]
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in paragraphs) + "\n"


class _Terminal:
    def __init__(self, width: int, characters: Characters) -> None:
        self.width, self.characters = width, characters
        self.has_section = False
        self.page = Page(width - len(_INDENT), 3, characters.width)
        self._tight = Page(width - len(_INDENT), 2, characters.width)

    def blocks(self, blocks: Iterable[Block], depth: int) -> Iterator[list[str]]:
        for block in (part for each in blocks for part in self._page_for(each).blocks([each])):
            match block:
                case Section(title, inner, new_page):
                    if new_page and self.has_section:
                        yield [self.characters.plain("═") * min(self.width, _WIDEST_PROSE)]
                    self.has_section = True
                    yield from self.heading(title, depth)
                    yield from self.blocks(inner, depth + 1)
                case Prose(parts):
                    yield self.wrapped(parts)
                case Equations():
                    yield [_INDENT + line for line in self.equations(block)]
                case Table():
                    yield [_INDENT + line for line in self.table(block)]
                case Plot(_, caption):
                    yield [_INDENT + line for line in draw(block, int(self.page.width), self.characters)]
                    yield self.wrapped(caption)

    def _page_for(self, block: Block) -> Page:
        """Closer columns are better than a table in two parts."""
        crowded = isinstance(block, Table) and self.page.overflows(block) and not self._tight.overflows(block)
        return self._tight if crowded else self.page

    def heading(self, title: Inline, depth: int) -> Iterator[list[str]]:
        if lines := self.wrapped(title):
            rule = [self.characters.plain("═─"[depth]) * max(map(cell_len, lines))] if depth < 2 else []
            yield lines + rule

    def wrapped(self, parts: Inline) -> list[str]:
        width = min(self.width, _WIDEST_PROSE)
        texts = ((self.characters.line(part), isinstance(part, str)) for part in parts)
        text = "".join(each if words or len(each) > width // 2 else each.replace(" ", _TIE) for each, words in texts)
        lines = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)
        return [line.replace(_TIE, " ") for line in lines]

    def equations(self, block: Equations) -> Iterator[str]:
        lines = self.page.lines(block)
        boxes = [self.characters.display(line.math) if line.math else [""] for line in lines]
        widest = max(cell_len(box[0]) for box in boxes)
        for place, (line, box) in enumerate(zip(lines, boxes, strict=True)):
            if place and max(len(box), len(boxes[place - 1])) > 1:
                yield ""
            if line.note:
                before = box[len(box) // 2] + " " * (widest + 3 - cell_len(box[0])) if line.math else ""
                box[len(box) // 2] = before + self.characters.plain(line.note)
            yield from (f"   {row}" if line.continues else row for row in box)

    def table(self, table: Table) -> Iterator[str]:
        rows = [[*map(self.characters.line, row)] for row in (table.header, *table.rows, table.footer) if row]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        gap = " " * int(self._page_for(table).gap)
        rule = self.characters.plain("─") * (sum(widths) + len(gap) * (len(widths) - 1))
        for place, row in enumerate(rows):
            if place in (1, len(table.rows) + 1):
                yield rule
            yield gap.join(" " * (width - cell_len(cell)) + cell for cell, width in zip(row, widths, strict=True))

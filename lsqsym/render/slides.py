"""Deals a document's steps out to frames.

A step has one frame, in smaller print or two columns if it needs them. One that is too long even so is parted between
its passages.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby
from typing import NamedTuple

from lsqsym.lesson.document import Block, Document, Equations, Inline, Plot, Prose, Section, Table
from lsqsym.render.slide_sizes import HEIGHT, SLIDE, SMALLEST_SCALE, Slide

_COLUMN_SHARE = 0.48  # Of a frame's width, for each of two columns.
_ROOM = HEIGHT / SMALLEST_SCALE

Blocks = list[Block]


class Layout(NamedTuple):
    """So many columns, each with this share of the frame's width. `page` breaks the lines of one."""

    across: int
    share: float
    page: Slide


# The simplest comes first. The others have the longer lines that the smallest print allows.
_LAYOUTS = (
    Layout(1, 1, SLIDE),
    Layout(1, 1, replace(SLIDE, width=SLIDE.width / SMALLEST_SCALE)),
    Layout(2, _COLUMN_SHARE, replace(SLIDE, width=_COLUMN_SHARE * SLIDE.width / SMALLEST_SCALE)),
)


class Frame(NamedTuple):
    """`part` is the title of the section that holds the step."""

    part: Inline
    title: Inline
    layout: Layout
    columns: list[Blocks]

    @property
    def scale_for_width(self) -> float:
        room = self.layout.share * SLIDE.width
        widest = max(self.layout.page.width_of(block) for column in self.columns for block in column)
        return room / max(widest, room)

    @property
    def scale(self) -> float:
        """The size of its print, roughly."""
        return min(self.scale_for_width, HEIGHT / max(map(self.layout.page.height_of, self.columns)))


def frames(document: Document) -> list[Frame]:
    return [*_frames((), (document.title,), document.blocks)]


def _frames(part: Inline, title: Inline, blocks: Iterable[Block]) -> Iterator[Frame]:
    for are_sections, run in groupby(SLIDE.blocks(blocks), lambda block: isinstance(block, Section)):
        if not are_sections:
            yield from _step(part, title, [*run])
            continue
        for section in run:
            assert isinstance(section, Section)
            has_steps = any(isinstance(block, Section) for block in section.blocks)
            yield from _frames(section.title if has_steps else part, section.title, section.blocks)


def _step(part: Inline, title: Inline, blocks: Blocks) -> list[Frame]:
    """Of the layouts that keep the print legible, those with the fewest frames, and of those the largest print."""

    def cost(frames: list[Frame]) -> tuple[float, int, float]:
        scale = min(frame.scale for frame in frames)
        return -min(scale, SMALLEST_SCALE), len(frames), -round(scale, 1)  # A slight gain is no reason to choose.

    choices = ([Frame(part, title, layout, columns) for columns in _dealt(blocks, layout)] for layout in _LAYOUTS)
    best = min(choices, key=cost)
    if len(best) == 1:
        return best
    return [frame._replace(title=(*title, f" ({place} of {len(best)})")) for place, frame in enumerate(best, 1)]


def _dealt(blocks: Blocks, layout: Layout) -> list[list[Blocks]]:
    """The columns of each frame, as evenly filled as they can be without another frame."""
    across, _, page = layout
    passages = [piece for passage in _passages(blocks) for piece in _pieces(passage, page)]
    heights = [*map(page.height_of, passages)]

    def frames_of(room: float) -> list[list[Blocks]]:
        columns = _filled(passages, heights, room)
        return [columns[start : start + across] for start in range(0, len(columns), across)]

    fewest = len(frames_of(_ROOM))
    trials = (frames_of(min(room, _ROOM)) for room in count(1))
    return next(trial for trial in trials if len(trial) == fewest)


def _filled(passages: Sequence[Blocks], heights: Sequence[float], room: float) -> list[Blocks]:
    columns: list[Blocks] = []
    used = 0.0
    for passage, height in zip(passages, heights, strict=True):
        if not columns or used + height > room:
            columns.append([])
            used = 0
        columns[-1] += passage
        used += height
    return columns


def _passages(blocks: Blocks) -> list[Blocks]:
    """A passage is a sentence, the displays that it leads to, and any remarks on them. A plot starts its own."""
    passages: list[Blocks] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        leads = isinstance(block, Prose) and isinstance(following, Equations | Table)
        if not passages or leads or isinstance(block, Plot):
            passages.append([])
        passages[-1].append(block)
    return passages


def _pieces(passage: Blocks, page: Slide) -> list[Blocks]:
    """One that no frame can hold is parted between its blocks, though never just after its opening sentence."""
    if page.height_of(passage) <= _ROOM:
        return [passage]
    pieces = [[piece] for block in passage for piece in _formulas(block, page)]
    if len(pieces) > 1 and isinstance(passage[0], Prose):
        return [pieces[0] + pieces[1], *pieces[2:]]
    return pieces


def _formulas(block: Block, page: Slide) -> Blocks:
    """A list of equations that no frame can hold is parted between whole ones."""
    if not isinstance(block, Equations) or page.height_of([block]) <= _ROOM:
        return [block]
    return [Equations((line,), block.notes[place : place + 1]) for place, line in enumerate(block.lines)]

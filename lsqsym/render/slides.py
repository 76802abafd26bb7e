"""Deals a document's steps out to frames.

A step has one frame, in smaller print or two columns if it needs them. One that is too long even so is parted between
its passages.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from lsqsym.lesson.document import Block, Document, Equations, Inline, Plot, Prose, Section, Table
from lsqsym.render.slide_sizes import HEIGHT, SLIDE, SMALLEST_SCALE, height_of

COLUMN_SHARE = 0.48  # Of a frame's width, for each of two columns.
# In the smallest print.
_ROOM = HEIGHT / SMALLEST_SCALE
_WIDTH = SLIDE.width / SMALLEST_SCALE
_COLUMN_WIDTH = COLUMN_SHARE * _WIDTH

Blocks = list[Block]


class Frame(NamedTuple):
    """`part` is the title of the section that holds the step."""

    part: Inline
    title: Inline
    columns: list[Blocks]

    @property
    def largest_scale(self) -> float:
        """At which its widest display fits a column. One that is wider than the smallest print allows shrinks alone."""
        room = SLIDE.width if len(self.columns) == 1 else COLUMN_SHARE * SLIDE.width
        widest = max(SLIDE.width_of(block) for column in self.columns for block in column)
        return max(room / max(widest, room), SMALLEST_SCALE)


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
    """On as few frames as will do, and in one column unless two save a frame."""
    layouts = [_dealt(blocks, 1, _WIDTH)]
    if max(map(SLIDE.width_of, blocks)) <= _COLUMN_WIDTH:
        layouts.append(_dealt(blocks, 2, _COLUMN_WIDTH))
    best = min(layouts, key=len)
    if len(best) == 1:
        return [Frame(part, title, best[0])]
    return [Frame(part, (*title, f" ({place} of {len(best)})"), columns) for place, columns in enumerate(best, 1)]


def _dealt(blocks: Blocks, across: int, width: float) -> list[list[Blocks]]:
    """The columns of each frame, as evenly filled as they can be without another frame."""
    passages = [piece for passage in _passages(blocks) for piece in _pieces(passage, width)]
    heights = [height_of(passage, width) for passage in passages]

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


def _pieces(passage: Blocks, width: float) -> list[Blocks]:
    """One that no frame can hold is parted between its blocks, though never just after its opening sentence."""
    if height_of(passage, width) <= _ROOM:
        return [passage]
    pieces = [[piece] for block in passage for piece in _formulas(block, width)]
    if len(pieces) > 1 and isinstance(passage[0], Prose):
        return [pieces[0] + pieces[1], *pieces[2:]]
    return pieces


def _formulas(block: Block, width: float) -> Blocks:
    """A list of equations that no frame can hold is parted between whole ones."""
    if not isinstance(block, Equations) or height_of([block], width) <= _ROOM:
        return [block]
    return [Equations((line,), block.notes[place : place + 1]) for place, line in enumerate(block.lines)]

"""A document as data: sections, prose, equations, tables and plots. Nothing here is particular to lessons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from lsqsym.lesson.maths import Math

Inline = tuple[str | Math, ...]


class Block:
    """A part of a document."""


@dataclass(frozen=True)
class Prose(Block):
    parts: Inline


@dataclass(frozen=True)
class Equations(Block):
    """Displayed lines. `notes` is empty, or has a few words for each line."""

    lines: tuple[Math, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Either(Block):
    """The same thing said in several ways. A page takes the first whose equations fit unbroken, or else the last."""

    options: tuple[tuple[Block, ...], ...]


@dataclass(frozen=True)
class Table(Block):
    """The first column names the rows, and is repeated when a wide table is split.

    One that is to stay `whole` is split only where it can neither shrink nor scroll.
    """

    header: tuple[str | Math, ...]
    rows: tuple[tuple[str | Math, ...], ...]
    footer: tuple[str | Math, ...] = ()
    whole: bool = False


@dataclass(frozen=True)
class Series:
    """A line has a gap at each NaN. An arrow runs from its first point to its second."""

    kind: Literal["points", "line", "guide", "arrow"]
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True)
class Plot(Block):
    """With no `axes` it is a diagram, drawn to one scale in both directions."""

    series: tuple[Series, ...]
    caption: Inline
    axes: tuple[Math, Math] | None = None
    labels: tuple[tuple[float, float, Math], ...] = ()


@dataclass(frozen=True)
class Section(Block):
    title: Inline
    blocks: tuple[Block, ...]
    new_page: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    blocks: tuple[Block, ...]


def inline(text: str, **parts: str | Math) -> Inline:
    """Fill each {name} of the text. What is filled in is never searched for braces."""
    pieces = text.replace("}", "{").split("{")
    return tuple(parts[piece] if place % 2 else piece for place, piece in enumerate(pieces) if piece)


def prose(text: str, **parts: str | Math) -> Prose:
    return Prose(inline(text, **parts))


def equations(*lines: Math) -> Equations:
    return Equations(lines)


def annotated(*lines: tuple[Math, str]) -> Equations:
    return Equations(tuple(line for line, _ in lines), tuple(note for _, note in lines))


def either(*options: Iterable[Block]) -> Either:
    return Either(tuple(map(tuple, options)))


def paragraph(*sentences: str) -> Prose:
    """Of plain text, in which braces mean nothing."""
    return Prose((" ".join(filter(None, sentences)),))


def text_table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> Table:
    return Table(tuple(header), tuple(map(tuple, rows)))

"""Straight-line code, apart from any language."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sympy as sp


class Statement(NamedTuple):
    """target = value. A pair of targets takes a call that gives two values."""

    target: sp.Symbol | tuple[sp.Symbol, ...]
    value: sp.Expr


class Paragraph(NamedTuple):
    """Statements that make one step, under a sentence that says what it is."""

    comment: str
    statements: list[Statement]


def symbols_in(values: Iterable[sp.Expr]) -> set[sp.Symbol]:
    return {symbol for value in values for symbol in sp.sympify(value, strict=True).free_symbols}


def needed_for(values: Iterable[sp.Expr], statements: Sequence[Statement]) -> list[Statement]:
    """The statements that some values depend on, in their order."""
    used = symbols_in(values)
    needed = []
    for statement in reversed(statements):
        if statement.target in used:
            needed.append(statement)
            used |= statement.value.free_symbols
    return needed[::-1]


def in_layers(statements: Iterable[Statement]) -> list[list[Statement]]:
    """The fewest groups in which each statement reads only the targets of earlier groups."""
    depths: dict[sp.Symbol, int] = {}
    layers: list[list[Statement]] = []
    for statement in statements:
        depth = max((depths[symbol] + 1 for symbol in statement.value.free_symbols if symbol in depths), default=0)
        if depth == len(layers):
            layers.append([])
        layers[depth].append(statement)
        depths[statement.target] = depth
    return layers

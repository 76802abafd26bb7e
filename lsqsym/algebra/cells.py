"""The part of a curve whose multipliers differ from cell to cell: by a category's level, or by a spline's piece."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array, Values, evaluate

CENTRE = sp.Symbol("`centre")
_BINS = 4096


@dataclass(frozen=True, eq=False)
class Cells:
    """Σ multipliers[cell, k] · terms[k]. The `selector` is a level's number, or else is placed among the `breaks`."""

    selector: sp.Expr
    breaks: Array | None
    terms: tuple[sp.Expr, ...]  # Those of a spline hold the CENTRE of the piece.
    multipliers: Array
    parameters: Mapping[str, Array] = field(default_factory=dict)  # Searched ones that have a value for each level.

    @cached_property
    def symbols(self) -> list[sp.Symbol]:
        return [sp.Symbol(f"`cell {k}") for k in range(len(self.terms))]

    @cached_property
    def formula(self) -> sp.Expr:
        return sp.Add(*map(sp.Mul, self.symbols, self.terms))

    def cell_of(self, values: Values) -> NDArray[np.intp]:
        """The first, where the selector is missing."""
        selector = np.nan_to_num(evaluate(self.selector, values))
        return selector.astype(np.intp) if self.breaks is None else pieces_of(self.breaks, selector)

    def numbers_in(self, cells: NDArray[np.intp]) -> dict[str, Array]:
        numbers = {symbol.name: each.take(cells) for symbol, each in zip(self.symbols, self.multipliers.T, strict=True)}
        numbers |= {name: each.take(cells) for name, each in self.parameters.items()}
        return numbers if self.breaks is None else numbers | {CENTRE.name: centres_of(self.breaks).take(cells)}


def centres_of(breaks: Array) -> Array:
    return breaks[:-1] + np.diff(breaks) / 2


@np.errstate(all="ignore")
def pieces_of(breaks: Array, values: Array) -> NDArray[np.intp]:
    """The outer pieces go on for ever. Of many values, most are looked up in a table, which beats a binary search."""
    inner = breaks[1:-1]
    if values.size < _BINS:
        return np.asarray(inner.searchsorted(values, "right"))

    def bins(some: Array) -> Any:
        return ((some - breaks[0]) * (_BINS / (breaks[-1] - breaks[0]))).clip(0, _BINS).astype(np.intp)

    table = bins(inner).searchsorted(np.arange(_BINS + 1))
    table[bins(inner)] = -1
    pieces = table.take(bins(values))
    doubtful = np.nonzero(pieces < 0)
    pieces[doubtful] = inner.searchsorted(values[doubtful], "right")
    return np.asarray(pieces)
